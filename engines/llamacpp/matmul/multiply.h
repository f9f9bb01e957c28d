/* The kernel, written once. The file for an instruction set defines LANES and TILE_TOKENS (how many tokens' sums fit
 * in its registers), includes this, and defines the functions that are only declared here. Lanes are outputs. */
#pragma once

#include "kernel.h"

#include <immintrin.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

typedef float vec __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t ivec __attribute__((vector_size(sizeof(vec))));

/* What sums start from, given what the first and the second pairs of all quads must lose. */
INLINE int32_t bias_for(int32_t first_pairs, int32_t second_pairs);
/* Adds to each lane the dot product of its four unsigned weights and signed activations. */
INLINE ivec dot_add(ivec sums, ivec weights, ivec activations);
INLINE ivec dot_total(ivec sums);
INLINE vec multiply_add(vec a, vec b, vec c);

enum {
    QUADS = MATMUL_BLOCK / 4,
    PACKED_COLUMNS = 8,
    TILE_VECTORS = 2,
    CHUNK_BLOCKS = 16, /* unpacked, this many stay in the first-level cache */
    SLAB_TOKENS = 192, /* whose sums are kept between chunks */
    CACHE_LINE = 64,
};

/* ggml's block of 8 outputs. Byte b of half h holds inputs 8h + b and 16 + 8h + b, as signed nibbles. */
typedef struct {
    uint16_t scales[PACKED_COLUMNS];
    uint8_t nibbles[2][PACKED_COLUMNS][8];
} packed_block;

typedef struct {
    _Alignas(CACHE_LINE) int32_t quads[QUADS][MATMUL_COLUMNS];
    float scales[MATMUL_COLUMNS];
} unpacked_block;

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

/* Rounded blocks lie chunk by chunk, then token by token: the order in which they are read. */
static size_t rounded_index(const matmul_problem *problem, size_t token, size_t block) {
    size_t first = block / CHUNK_BLOCKS * CHUNK_BLOCKS;
    return first * problem->tokens + token * smaller(CHUNK_BLOCKS, problem->inputs / MATMUL_BLOCK - first) + block -
           first;
}

INLINE float peak_of(const float *input) {
    __m256 peaks = _mm256_setzero_ps();
    UNROLLED for (size_t i = 0; i < MATMUL_BLOCK; i += 8) {
        peaks = _mm256_max_ps(peaks, _mm256_andnot_ps(_mm256_set1_ps(-0.0f), _mm256_loadu_ps(input + i)));
    }
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(peaks), _mm256_extractf128_ps(peaks, 1));
    __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)));
}

INLINE void round_block(const float *input, matmul_block *out) {
    float peak = peak_of(input), factor = peak != 0 ? 127 / peak : 0;
    __m256i steps[MATMUL_BLOCK / 8];
    UNROLLED for (size_t i = 0; i < MATMUL_BLOCK / 8; i++) {
        steps[i] = _mm256_cvtps_epi32(_mm256_loadu_ps(input + 8 * i) * factor);
    }
    __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(steps[0], steps[1]), _mm256_packs_epi32(steps[2], steps[3]));
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    _mm256_storeu_si256((__m256i *)out->quads, bytes);

    __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(8), bytes);
    __m128i sums = _mm_add_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
    sums = _mm_add_epi16(sums, _mm_srli_si128(sums, 8));
    sums = _mm_add_epi16(sums, _mm_srli_si128(sums, 4));
    out->bias = bias_for(-(int16_t)_mm_extract_epi16(sums, 0), -(int16_t)_mm_extract_epi16(sums, 1));
    out->scale = _cvtsh_ss(_cvtss_sh(peak / 127, _MM_FROUND_TO_NEAREST_INT));
}

static void round_token(const matmul_problem *problem, size_t token, matmul_block *rounded) {
    const float *input = problem->input + token * problem->inputs;
    for (size_t block = 0; block < problem->inputs / MATMUL_BLOCK; block++)
        round_block(input + block * MATMUL_BLOCK, rounded + rounded_index(problem, token, block));
}

INLINE void unpack_block(const packed_block *packed, unpacked_block *out, size_t column) {
    const __m256i nibble = _mm256_set1_epi8(0x0f), signs = _mm256_set1_epi8((char)0x88);
    _mm256_store_ps(out->scales + column, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)packed->scales)));
    UNROLLED for (size_t half = 0; half < 2; half++) {
        const uint8_t (*outputs)[8] = packed->nibbles[half];
        __m256 a = _mm256_loadu2_m128((const float *)outputs[4], (const float *)outputs[0]);
        __m256 b = _mm256_loadu2_m128((const float *)outputs[6], (const float *)outputs[2]);
        __m256i quads[] = {(__m256i)_mm256_shuffle_ps(a, b, 0x88) ^ signs,
                           (__m256i)_mm256_shuffle_ps(a, b, 0xdd) ^ signs};
        UNROLLED for (size_t i = 0; i < 2; i++) {
            size_t quad = 2 * half + i;
            _mm256_store_si256((__m256i *)&out->quads[quad][column], quads[i] & nibble);
            _mm256_store_si256((__m256i *)&out->quads[quad + 4][column], _mm256_srli_epi16(quads[i], 4) & nibble);
        }
    }
}

/* Also fetches the same blocks of the next outputs, which follow these in memory. */
static void unpack_chunk(const packed_block *packed, size_t row_blocks, size_t blocks, unpacked_block *out) {
    for (size_t column = 0; column < MATMUL_COLUMNS; column += PACKED_COLUMNS, packed += row_blocks) {
        for (size_t block = 0; block < blocks; block++) {
            const char *next = (const char *)(packed + block + row_blocks * (MATMUL_COLUMNS / PACKED_COLUMNS));
            UNROLLED for (size_t i = 0; i < sizeof *packed; i += CACHE_LINE) __builtin_prefetch(next + i, 0, 2);
            unpack_block(packed + block, out + block, column);
        }
    }
}

/* Some tokens' sums, carried through a chunk. The destination's stride counts floats. */
typedef struct {
    const unpacked_block *weights;
    const matmul_block *rounded;
    size_t blocks;
    const float *from; /* NULL in the first chunk */
    float *to;
    size_t to_stride;
} chunk;

INLINE void add_block(vec totals[][TILE_VECTORS], const unpacked_block *weights, const matmul_block *rounded,
                      size_t token_stride, size_t tokens, size_t column) {
    ivec sums[TILE_TOKENS][TILE_VECTORS];
    UNROLLED for (size_t token = 0; token < tokens; token++) {
        UNROLLED for (size_t i = 0; i < TILE_VECTORS; i++) sums[token][i] =
            (ivec){0} + rounded[token * token_stride].bias;
    }
    UNROLLED for (size_t quad = 0; quad < QUADS; quad++) {
        const ivec *quads = (const ivec *)&weights->quads[quad][column];
        UNROLLED for (size_t token = 0; token < tokens; token++) {
            ivec activations = (ivec){0} + rounded[token * token_stride].quads[quad];
            UNROLLED for (size_t i = 0; i < TILE_VECTORS; i++) {
                sums[token][i] = dot_add(sums[token][i], quads[i], activations);
            }
        }
    }
    const vec *scales = (const vec *)&weights->scales[column];
    UNROLLED for (size_t token = 0; token < tokens; token++) {
        UNROLLED for (size_t i = 0; i < TILE_VECTORS; i++) {
            totals[token][i] = multiply_add(__builtin_convertvector(dot_total(sums[token][i]), vec),
                                            scales[i] * rounded[token * token_stride].scale, totals[token][i]);
        }
    }
}

typedef float unaligned_vec __attribute__((vector_size(sizeof(vec)), aligned(sizeof(float))));

INLINE void multiply_tile(const chunk *part, size_t first, size_t tokens, size_t column) {
    vec totals[TILE_TOKENS][TILE_VECTORS];
    UNROLLED for (size_t token = 0; token < tokens; token++) {
        UNROLLED for (size_t i = 0; i < TILE_VECTORS; i++) {
            size_t at = (first + token) * MATMUL_COLUMNS + column + i * LANES;
            totals[token][i] = part->from ? *(const vec *)(part->from + at) : (vec){0};
        }
    }
    for (size_t block = 0; block < part->blocks; block++)
        add_block(totals, part->weights + block, part->rounded + first * part->blocks + block, part->blocks, tokens,
                  column);
    UNROLLED for (size_t token = 0; token < tokens; token++) {
        unaligned_vec *to = (unaligned_vec *)(part->to + (first + token) * part->to_stride + column);
        UNROLLED for (size_t i = 0; i < TILE_VECTORS; i++) to[i] = totals[token][i];
    }
}

static void multiply_chunk(chunk part, size_t tokens) {
    for (size_t first = 0; first < tokens; first += TILE_TOKENS) {
        for (size_t column = 0; column < MATMUL_COLUMNS; column += TILE_VECTORS * LANES) {
            UNROLLED for (size_t count = TILE_TOKENS; count > 0; count--) {
                if (count == smaller(TILE_TOKENS, tokens - first))
                    multiply_tile(&part, first, count, column);
            }
        }
    }
}

static void multiply(const matmul_problem *problem, size_t first_output, const matmul_block *rounded) {
    unpacked_block weights[CHUNK_BLOCKS];
    _Alignas(CACHE_LINE) float carried[SLAB_TOKENS * MATMUL_COLUMNS];
    size_t blocks = problem->inputs / MATMUL_BLOCK;
    const packed_block *packed = (const packed_block *)problem->weights + first_output / PACKED_COLUMNS * blocks;
    for (size_t token = 0; token < problem->tokens; token += SLAB_TOKENS) {
        for (size_t block = 0; block < blocks; block += CHUNK_BLOCKS) {
            bool last = block + CHUNK_BLOCKS >= blocks;
            chunk part = {.weights = weights,
                          .rounded = rounded + rounded_index(problem, token, block),
                          .blocks = smaller(CHUNK_BLOCKS, blocks - block),
                          .from = block ? carried : NULL,
                          .to = last ? problem->output + token * problem->outputs + first_output : carried,
                          .to_stride = last ? problem->outputs : MATMUL_COLUMNS};
            unpack_chunk(packed + block, blocks, part.blocks, weights);
            multiply_chunk(part, smaller(SLAB_TOKENS, problem->tokens - token));
        }
    }
}

const matmul_variant VARIANT = {VARIANT_NAME, round_token, multiply};
