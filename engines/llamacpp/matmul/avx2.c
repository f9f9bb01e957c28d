#define VARIANT matmul_avx2
#define VARIANT_NAME "avx2"
#define LANES 8
#define TILE_TOKENS 3
#define WHOLE_BYTES false
#include "vector.h"

/* A lane keeps two sums of 16 bits. They may wrap on the way, but end within 256 * 127. */
INLINE int32_t bias_for(int32_t first_pairs, int32_t second_pairs) {
    return (int32_t)((uint16_t)first_pairs | (uint32_t)second_pairs << 16);
}

/* In assembly, or the compiler reorders the additions and runs out of registers. */
INLINE ivec dot_add(ivec sums, ivec weights, ivec activations) {
    ivec products;
    __asm__("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
            : "+x"(sums), "=&x"(products)
            : "x"(weights), "x"(activations));
    return sums;
}

INLINE ivec dot_total(ivec sums) { return (ivec)_mm256_madd_epi16((__m256i)sums, _mm256_set1_epi16(1)); }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm256_fmadd_ps(a, b, c); }
INLINE uvec interleave_low(uvec a, uvec b) { return (uvec)_mm256_unpacklo_epi32((__m256i)a, (__m256i)b); }
INLINE uvec interleave_high(uvec a, uvec b) { return (uvec)_mm256_unpackhi_epi32((__m256i)a, (__m256i)b); }

INLINE uvec load_pieces(const char *from, size_t stride) {
    return (uvec)_mm256_loadu2_m128i((const void *)(from + stride), (const void *)from);
}

INLINE vec from_halves(uvec halves) {
    __m256i low = (__m256i)(halves & 0xffff);
    return _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
}

#include "multiply.h"
