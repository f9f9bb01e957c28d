/* Vectors of LANES floats or integers. The file for an instruction set defines LANES, dot_sums, and how many of those
 * fit in its registers (PANEL_ROWS by PANEL_VECTORS). It includes this, defines the functions that are only declared
 * here, and includes attend.h. */
#pragma once

#include "variant.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define PRAGMA(text) _Pragma(#text)
#define UNROLLED_BY(count) PRAGMA(GCC unroll count)
#ifndef UNROLLED
#define UNROLLED UNROLLED_BY(16)
#endif

typedef float vec __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t ivec __attribute__((vector_size(sizeof(vec))));
typedef uint32_t uvec __attribute__((vector_size(sizeof(vec))));
typedef float unaligned_vec __attribute__((vector_size(sizeof(vec)), aligned(1)));

INLINE vec splat(float x);
/* a * b + c, rounded once. The compiler is told to fuse nothing else. */
INLINE vec multiply_add(vec a, vec b, vec c);
INLINE vec larger(vec a, vec b);
/* Of the result of a comparison. */
INLINE bool any(ivec lanes);
INLINE vec load_halves(const void *from);
INLINE vec splat_half(uint16_t half);
INLINE vec load_bytes(const void *from);
INLINE vec square_root(vec x);
INLINE ivec larger_integer(ivec a, ivec b);
INLINE ivec splat_integer(int32_t x);
/* Makes each lane a pair of 16-bit integers, from the low halves of the arguments' lanes. */
INLINE ivec join_halves(uvec low, uvec high);
/* Adds to each lane the dot product of its pairs. */
INLINE dot_sums dot_add(dot_sums sums, ivec a, ivec b);
INLINE ivec dot_total(dot_sums sums);
INLINE void transpose(vec rows[LANES]);

INLINE vec load(const float *from) { return *(const unaligned_vec *)from; }
INLINE void store(float *to, vec x) { *(unaligned_vec *)to = x; }
INLINE vec choose(ivec first, vec a, vec b) { return (vec)((first & (ivec)a) | (~first & (ivec)b)); }

/* 2^x within 4e-6, for x below 127. Exactly 1 for 0, and exactly 0 below -64, which keeps slow denormals away. */
INLINE vec power_of_two(vec x) {
    /* Adding this leaves the nearest integer, biased as an exponent, in the low bits. */
    const float rounder = 0x1.8p23f + 127;
    vec rounded = x + rounder, fraction = x - (rounded - rounder);
    vec series = multiply_add(splat(0.00958287326f), fraction, splat(0.0559064813f));
    series = multiply_add(series, fraction, splat(0.240240986f));
    series = multiply_add(series, fraction, splat(0.693124187f));
    series = multiply_add(series, fraction, splat(1));
    return (vec)(~(x < -64) & (ivec)(series * (vec)((uvec)rounded << 23)));
}
