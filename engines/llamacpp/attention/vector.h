/* Vectors of LANES floats. The file for an instruction set defines LANES and PANEL_ROWS (how many rows of four
 * accumulators fit in its registers), includes this, defines the functions declared here, and includes attend.h. */
#pragma once

#include "variant.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
/* Stops the compiler from loading a value again for each use. */
#define KEEP_IN_REGISTER(value) __asm__("" : VECTOR_REGISTER(value))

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
INLINE void transpose(vec rows[LANES]);

INLINE vec load(const float *from) { return *(const unaligned_vec *)from; }
INLINE void store(float *to, vec x) { *(unaligned_vec *)to = x; }
INLINE vec choose(ivec first, vec a, vec b) { return (vec)((first & (ivec)a) | (~first & (ivec)b)); }

/* 2^x within 3e-7, for x below 127. Exactly 1 for 0, and exactly 0 below -64, which keeps slow denormals away. */
INLINE vec power_of_two(vec x) {
    /* Adding this leaves the nearest integer, biased as an exponent, in the low bits. */
    const float rounder = 0x1.8p23f + 127;
    vec rounded = x + rounder, fraction = x - (rounded - rounder);
    vec series = multiply_add(splat(1.32647272e-3f), fraction, splat(9.67151263e-3f));
    series = multiply_add(series, fraction, splat(5.55073374e-2f));
    series = multiply_add(series, fraction, splat(2.40222421e-1f));
    series = multiply_add(series, fraction, splat(6.93146978e-1f));
    series = multiply_add(series, fraction, splat(1));
    return (vec)(~(x < -64) & (ivec)(series * (vec)((uvec)rounded << 23)));
}
