#define VARIANT matmul_avx512
#define VARIANT_NAME "avx512"
#define LANES 16
#define TILE_TOKENS 6
#define WHOLE_BYTES true
#include "vector.h"

INLINE int32_t bias_for(int32_t first_pairs, int32_t second_pairs) { return first_pairs + second_pairs; }

/* In assembly, or the compiler copies the sums between registers at every step. */
INLINE ivec dot_add(ivec sums, ivec weights, ivec activations) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(activations));
    return sums;
}

INLINE ivec dot_total(ivec sums) { return sums; }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm512_fmadd_ps(a, b, c); }
INLINE uvec interleave_low(uvec a, uvec b) { return (uvec)_mm512_unpacklo_epi32((__m512i)a, (__m512i)b); }
INLINE uvec interleave_high(uvec a, uvec b) { return (uvec)_mm512_unpackhi_epi32((__m512i)a, (__m512i)b); }
INLINE vec from_halves(uvec halves) { return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)halves)); }

INLINE uvec load_pieces(const char *from, size_t stride) {
    __m512i pieces = _mm512_castsi128_si512(_mm_loadu_si128((const void *)from));
    pieces = _mm512_inserti32x4(pieces, _mm_loadu_si128((const void *)(from + stride)), 1);
    pieces = _mm512_inserti32x4(pieces, _mm_loadu_si128((const void *)(from + 2 * stride)), 2);
    return (uvec)_mm512_inserti32x4(pieces, _mm_loadu_si128((const void *)(from + 3 * stride)), 3);
}

#include "multiply.h"
