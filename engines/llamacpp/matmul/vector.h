/* Vectors whose lanes are outputs. The file for an instruction set defines LANES, TILE_TOKENS (how many tokens' sums
 * fit in its registers) and WHOLE_BYTES (whether dot_add can take weights of 8 bits). It includes this, defines the
 * functions that are only declared here, and includes multiply.h. */
#pragma once

#include "kernel.h"

#include <immintrin.h>

#define INLINE static inline __attribute__((always_inline))
#ifndef UNROLLED
#define UNROLLED _Pragma("GCC unroll 8")
#endif

typedef float vec __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t ivec __attribute__((vector_size(sizeof(vec))));
typedef uint32_t uvec __attribute__((vector_size(sizeof(vec))));
typedef float unaligned_vec __attribute__((vector_size(sizeof(vec)), aligned(sizeof(float))));

/* What sums start from, given what to add for the first and for the second pairs of all quads. */
INLINE int32_t bias_for(int32_t first_pairs, int32_t second_pairs);
/* Adds to each lane the dot product of its quads: four unsigned weights and four signed activations. */
INLINE ivec dot_add(ivec sums, ivec weights, ivec activations);
INLINE ivec dot_total(ivec sums);
/* a * b + c, rounded once. The compiler is told to fuse nothing else. */
INLINE vec multiply_add(vec a, vec b, vec c);
/* Fills the vector with pieces of 16 bytes that lie `stride` apart. */
INLINE uvec load_pieces(const char *from, size_t stride);
/* Within each piece. */
INLINE uvec interleave_low(uvec a, uvec b);
INLINE uvec interleave_high(uvec a, uvec b);
/* The f16 in the low half of each lane. */
INLINE vec from_halves(uvec halves);

INLINE size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
INLINE vec to_floats(ivec integers) { return __builtin_convertvector(integers, vec); }
