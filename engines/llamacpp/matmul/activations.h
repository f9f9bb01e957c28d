/* Rounds activations to 8 bits. */
#pragma once

#include "unpack.h"

INLINE float peak_of(const float *input) {
    __m256 peaks = _mm256_setzero_ps();
    UNROLLED for (size_t i = 0; i < MATMUL_BLOCK; i += 8) {
        peaks = _mm256_max_ps(peaks, _mm256_andnot_ps(_mm256_set1_ps(-0.0f), _mm256_loadu_ps(input + i)));
    }
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(peaks), _mm256_extractf128_ps(peaks, 1));
    __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)));
}

INLINE void round_block(const float *input, weight_format format, matmul_block *out) {
    float peak = peak_of(input), factor = peak != 0 ? 127 / peak : 0;
    __m256i steps[MATMUL_BLOCK / 8];
    UNROLLED for (size_t i = 0; i < MATMUL_BLOCK / 8; i++) {
        steps[i] = _mm256_cvtps_epi32(_mm256_loadu_ps(input + 8 * i) * factor);
    }
    __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(steps[0], steps[1]), _mm256_packs_epi32(steps[2], steps[3]));
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    _mm256_storeu_si256((__m256i *)out->quads, bytes);

    /* In each half of the block, the sums of its quads' first and of their second pairs. */
    __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(1), bytes);
    pairs = _mm256_add_epi16(pairs, _mm256_srli_si256(pairs, 8));
    pairs = _mm256_add_epi16(pairs, _mm256_srli_si256(pairs, 4));
    int32_t first[] = {(int16_t)_mm256_extract_epi16(pairs, 0), (int16_t)_mm256_extract_epi16(pairs, 8)};
    int32_t second[] = {(int16_t)_mm256_extract_epi16(pairs, 1), (int16_t)_mm256_extract_epi16(pairs, 9)};
    if (format.parts == BY_HALVES) {
        for (size_t half = 0; half < 2; half++)
            out->biases[half] = bias_for(-format.zero * first[half], -format.zero * second[half]);
    } else {
        out->biases[0] = bias_for(-format.zero * (first[0] + first[1]), -format.zero * (second[0] + second[1]));
        out->biases[1] = 0;
    }
    out->scale = peak / 127;
    out->sum = out->scale * (float)(first[0] + first[1] + second[0] + second[1]);
}

static void round_token(const matmul_problem *problem, size_t token, matmul_block *rounded) {
    const matmul_input *in = &problem->input;
    size_t plane = token / in->counts[0];
    const float *row = (const float *)(in->data + token % in->counts[0] * in->strides[0] +
                                       plane % in->counts[1] * in->strides[1] + plane / in->counts[1] * in->strides[2]);
    for (size_t block = 0; block < problem->inputs / MATMUL_BLOCK; block++)
        round_block(row + block * MATMUL_BLOCK, formats[problem->type], rounded + block * problem->tokens + token);
}
