#include "layer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_PADDING = 256, PATTERN_ROWS = 1021, MAX_NODES = 2048 };

static void fill_randomly(struct ggml_tensor *tensor, uint32_t seed) {
    int64_t rows = ggml_nrows(tensor), distinct = rows < PATTERN_ROWS ? rows : PATTERN_ROWS;
    float *numbers = calloc(distinct * tensor->ne[0], sizeof *numbers);
    GGML_ASSERT(numbers);
    for (int64_t i = 0; i < distinct * tensor->ne[0]; i++) {
        seed = seed * 1664525 + 1013904223;
        numbers[i] = (float)(seed >> 8) / (1 << 22) - 2;
    }
    ggml_quantize_chunk(tensor->type, numbers, tensor->data, 0, distinct, tensor->ne[0], NULL);
    char *data = tensor->data;
    for (int64_t row = distinct; row < rows; row++)
        memcpy(data + row * tensor->nb[1], data + (row - distinct) * tensor->nb[1], tensor->nb[1]);
    free(numbers);
}

static void fill_causal_mask(struct ggml_tensor *mask, int depth) {
    ggml_fp16_t *biases = mask->data, hidden = ggml_fp32_to_fp16(-INFINITY);
    for (int64_t token = 0; token < mask->ne[1]; token++)
        for (int64_t position = 0; position < mask->ne[0]; position++)
            *biases++ = position <= depth + token ? 0 : hidden;
}

static struct ggml_tensor *heads_outermost(const layer *self, struct ggml_tensor *tensor) {
    return ggml_permute(self->nodes, tensor, 0, 2, 1, 3);
}

static void add_attention(layer *self, layer_shape shape, struct ggml_tensor *queries, struct ggml_tensor *mask,
                          struct ggml_tensor *sinks) {
    struct ggml_tensor *caches[2];
    for (int i = 0; i < 2; i++)
        caches[i] = ggml_new_tensor_3d(self->inputs, shape.kv_type, shape.head_size, shape.kv_heads, mask->ne[0]);
    for (int i = 0; shape.in_floats && i < 2; i++)
        caches[i] = ggml_cast(self->nodes, caches[i], GGML_TYPE_F32);
    self->output = ggml_flash_attn_ext(self->nodes, heads_outermost(self, queries), heads_outermost(self, caches[0]),
                                       heads_outermost(self, caches[1]), mask, 1 / sqrtf(shape.head_size),
                                       shape.max_bias, shape.soft_cap);
    ggml_flash_attn_ext_add_sinks(self->output, sinks);
    ggml_build_forward_expand(self->graph, self->output);
}

ggml_backend_t cpu_backend(int threads) {
    if (!ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU))
        ggml_backend_load_all_from_path(BACKEND_FOLDER);
    ggml_backend_t backend = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, NULL);
    GGML_ASSERT(backend);
    ggml_backend_reg_t registry = ggml_backend_dev_backend_reg(ggml_backend_get_device(backend));
    ((ggml_backend_set_n_threads_t)ggml_backend_reg_get_proc_address(registry, "ggml_backend_set_n_threads"))(backend,
                                                                                                              threads);
    return backend;
}

layer layer_new(layer_shape shape, int threads, attention_hook *hook) {
    struct ggml_init_params room = {MAX_NODES * ggml_tensor_overhead() + ggml_graph_overhead(), NULL, true};
    layer self = {.inputs = ggml_init(room), .nodes = ggml_init(room), .backend = cpu_backend(threads)};
    self.graph = ggml_new_graph(self.nodes);
    struct ggml_tensor *queries =
        ggml_new_tensor_3d(self.inputs, GGML_TYPE_F32, shape.head_size, shape.heads, shape.tokens);
    struct ggml_tensor *mask = ggml_new_tensor_2d(self.inputs, GGML_TYPE_F16,
                                                  GGML_PAD(shape.depth + shape.tokens, CACHE_PADDING), shape.tokens);
    struct ggml_tensor *sinks = shape.sinks ? ggml_new_tensor_1d(self.inputs, GGML_TYPE_F32, shape.heads) : NULL;
    for (int copy = 0; copy == 0 || copy < shape.copies; copy++)
        add_attention(&self, shape, queries, mask, sinks);

    self.buffer = ggml_backend_alloc_ctx_tensors(self.inputs, self.backend);
    GGML_ASSERT(self.buffer);
    uint32_t seed = 0;
    for (struct ggml_tensor *input = queries; input; input = ggml_get_next_tensor(self.inputs, input))
        fill_randomly(input, ++seed);
    fill_causal_mask(mask, shape.depth);

    self.scheduler = ggml_backend_sched_new(&self.backend, NULL, 1, MAX_NODES, false, false);
    if (hook)
        ggml_backend_sched_set_eval_callback(self.scheduler, attention_hook_callback, hook);
    return self;
}

void layer_run(const layer *self) {
    GGML_ASSERT(ggml_backend_sched_graph_compute(self->scheduler, self->graph) == GGML_STATUS_SUCCESS);
}

void layer_free(const layer *self) {
    ggml_backend_sched_free(self->scheduler);
    ggml_backend_buffer_free(self->buffer);
    ggml_backend_free(self->backend);
    ggml_free(self->nodes);
    ggml_free(self->inputs);
}
