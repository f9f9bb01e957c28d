/* Quantised weights, as a GGUF file stores them, times the activations of some tokens.
 *
 * Activations are rounded to 8 bits in blocks of 32. A block's dot product is an exact integer, and an output is one
 * chain of multiply-adds over its blocks in order. So it never depends on other tokens or on the number of threads.
 * The speed comes from unpacking weights once for many tokens, into a layout that needs no shuffles. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Raise this when a change alters any result: saved state is keyed by it. */
#define MATMUL_ARITHMETIC_VERSION "1"

enum { MATMUL_BLOCK = 32, MATMUL_COLUMNS = 32 };

typedef enum {
    MATMUL_Q4_0,
    MATMUL_Q4_1,
    MATMUL_Q5_0,
    MATMUL_Q5_1,
    MATMUL_Q8_0,
    MATMUL_Q4_K,
    MATMUL_Q5_K,
    MATMUL_Q6_K,
    MATMUL_TYPES
} matmul_type;

/* Rows of floats, laid out in three dimensions. Strides are in bytes. */
typedef struct {
    const char *data;
    size_t counts[2], strides[3];
} matmul_input;

typedef struct {
    matmul_type type;
    const char *weights; /* a row for each output */
    size_t weight_stride;
    matmul_input input;             /* a row for each token */
    float *output;                  /* likewise, contiguous */
    size_t tokens, inputs, outputs; /* at least MATMUL_COLUMNS outputs */
} matmul_problem;

/* A block of one token's activations. */
typedef struct {
    int32_t quads[MATMUL_BLOCK / 4];
    int32_t biases[2]; /* for each part of a block of weights, which are unpacked unsigned */
    float scale, sum;
} matmul_block;

typedef struct {
    const char *name;
    void (*round_token)(const matmul_problem *problem, size_t token, matmul_block *rounded);
    /* MATMUL_COLUMNS outputs of every token, from `first`. Meanwhile it fetches the weights of those from `next`. */
    void (*multiply)(const matmul_problem *problem, size_t first, size_t next, const matmul_block *rounded);
} matmul_variant;

extern const matmul_variant matmul_avx512, matmul_avx2;

/* Those that this CPU can run, fastest first, then NULL. */
const matmul_variant *matmul_variant_at(size_t index);

/* Start it zeroed, with a variant. It runs one problem at a time. */
typedef struct {
    const matmul_variant *variant;
    matmul_block *rounded; /* the caller's: room for a problem's activations, block by block, then by token */
    size_t capacity;
    atomic_size_t next_token, tokens_rounded, tasks_claimed, threads_done; /* zero between problems */
} matmul_kernel;

/* Each of `threads` threads calls this once; the output is whole when all have returned. */
void matmul_run(matmul_kernel *kernel, const matmul_problem *problem, unsigned thread, unsigned threads);
