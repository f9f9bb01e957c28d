/* One attention layer as llama.cpp lays it out, with seeded random contents, run by ggml's scheduler on the CPU. */
#pragma once

#include "attention/hook.h"

#include <ggml-backend.h>

typedef struct {
    int heads, kv_heads, head_size, tokens, depth;
    enum ggml_type kv_type;
    float max_bias, soft_cap;
    bool sinks;
    bool in_floats; /* widens the cache first: otherwise ggml rounds queries, and some versions sum in f16 */
    int copies;     /* layers with caches of their own, to outgrow the processor's; 0 means 1 */
} layer_shape;

typedef struct {
    struct ggml_context *inputs, *nodes;
    ggml_backend_buffer_t buffer;
    ggml_backend_t backend;
    ggml_backend_sched_t scheduler;
    struct ggml_cgraph *graph;
    struct ggml_tensor *output;
} layer;

ggml_backend_t cpu_backend(int threads);

/* With no hook it runs ggml's own kernel. */
layer layer_new(layer_shape shape, int threads, attention_hook *hook);
void layer_run(const layer *self);
void layer_free(const layer *self);
