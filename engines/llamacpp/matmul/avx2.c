#define VARIANT matmul_avx2
#define VARIANT_NAME "avx2"
#define LANES 8
#define TILE_TOKENS 3
#include "multiply.h"

/* A lane keeps two sums of 16 bits. Each takes 16 products of at most 8 * 127, which fit. */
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
