#define VARIANT matmul_avx512
#define VARIANT_NAME "avx512"
#define LANES 16
#define TILE_TOKENS 6
#include "multiply.h"

INLINE int32_t bias_for(int32_t first_pairs, int32_t second_pairs) { return first_pairs + second_pairs; }

/* In assembly, or the compiler copies the sums between registers at every step. */
INLINE ivec dot_add(ivec sums, ivec weights, ivec activations) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(activations));
    return sums;
}

INLINE ivec dot_total(ivec sums) { return sums; }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm512_fmadd_ps(a, b, c); }
