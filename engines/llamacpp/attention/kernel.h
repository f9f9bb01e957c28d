/* Attention on the CPU, with no dependency on ggml.
 *
 * A row is one head of one token. Its result depends, bit for bit, only on its query and on the cells that its mask
 * shows: not on other rows, masked cells, the number of positions or the number of threads. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Contiguous rows, one for each token or position, head and stream. Strides are in bytes. */
typedef struct {
    char *data;
    size_t row_stride, head_stride, stream_stride;
} attention_array;

typedef enum { ATTENTION_F16, ATTENTION_Q8_0 } attention_type;

typedef struct {
    attention_array array;
    attention_type type;
    size_t head_size;
} attention_cache;

typedef struct {
    size_t tokens, positions, heads, kv_heads, streams;
    attention_array queries, output; /* f32 */
    attention_cache keys, values;
    attention_array mask; /* f16, added to the scores of every head; minus infinity hides a position */
    const float *sinks;   /* a score for each head that has no value, or NULL */
    float scale;
    float soft_cap; /* 0 for none */
} attention_problem;

bool attention_covers_head_size(size_t size);

/* The kernel as built for one instruction set. */
typedef struct attention_variant attention_variant;
/* Those that this CPU can run, fastest first, then NULL. */
const attention_variant *attention_variant_at(size_t index);
const char *attention_variant_name(const attention_variant *variant);

/* Working memory for one problem at a time. NULL when memory runs out. */
typedef struct attention_kernel attention_kernel;
attention_kernel *attention_kernel_new(const attention_variant *variant, unsigned max_threads);
void attention_kernel_free(attention_kernel *kernel);

/* Each of `threads` threads calls this once. None waits for another; the output is whole when all have returned. */
void attention_run(attention_kernel *kernel, const attention_problem *problem, unsigned thread, unsigned threads);
