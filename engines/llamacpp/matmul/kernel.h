/* Q4_0 weights, as ggml repacks them on x86-64, times the activations of some tokens.
 *
 * The arithmetic is ggml's: activations are rounded to Q8_0, each block's dot product is an exact integer, and an
 * output is one chain of multiply-adds over its blocks in order. The speed comes from unpacking weights once for many
 * tokens, into a layout that needs no shuffles. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MATMUL_BLOCK = 32, MATMUL_COLUMNS = 32 };

typedef struct {
    const void *weights;
    const float *input;             /* token by token */
    float *output;                  /* likewise */
    size_t tokens, inputs, outputs; /* the last two are multiples of MATMUL_BLOCK and MATMUL_COLUMNS */
} matmul_problem;

/* A block of one token's activations. */
typedef struct {
    int32_t quads[MATMUL_BLOCK / 4];
    int32_t bias; /* takes away the 8 that is added to each stored weight */
    float scale;
} matmul_block;

typedef struct {
    const char *name;
    void (*round_token)(const matmul_problem *problem, size_t token, matmul_block *rounded);
    /* MATMUL_COLUMNS outputs of every token. */
    void (*multiply)(const matmul_problem *problem, size_t first_output, const matmul_block *rounded);
} matmul_variant;

extern const matmul_variant matmul_avx512, matmul_avx2;

/* Those that this CPU can run, fastest first, then NULL. */
const matmul_variant *matmul_variant_at(size_t index);

/* Start it zeroed, with a variant. It runs one problem at a time. */
typedef struct {
    const matmul_variant *variant;
    matmul_block *rounded;
    size_t capacity;
    atomic_size_t next_token, tokens_rounded, next_output, threads_done; /* zero between problems */
} matmul_kernel;

/* Makes room for a problem, and keeps it. False when memory runs out. */
bool matmul_reserve(matmul_kernel *kernel, const matmul_problem *problem);
void matmul_release(matmul_kernel *kernel);

/* Each of `threads` threads calls this once; the output is whole when all have returned. */
void matmul_run(matmul_kernel *kernel, const matmul_problem *problem, unsigned threads);
