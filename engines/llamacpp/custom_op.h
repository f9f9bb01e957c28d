/* Turns a node of a scheduled graph into a custom op that ggml's threads run, with public calls only. */
#pragma once

#include <ggml-backend.h>
#include <string.h>

/* A custom op's op_params. ggml uses only their start, which leaves room for settings. */
typedef struct {
    char private_to_ggml[GGML_MAX_OP_PARAMS - 4 * sizeof(float)];
    float settings[4];
} custom_op;

static inline custom_op custom_op_of(const struct ggml_tensor *node) {
    custom_op op;
    memcpy(&op, node->op_params, sizeof op);
    return op;
}

static inline custom_op custom_op_new(ggml_custom_op_t function, void *context) {
    struct ggml_context *scratch = ggml_init((struct ggml_init_params){ggml_tensor_overhead(), NULL, true});
    custom_op op =
        custom_op_of(ggml_custom_4d(scratch, GGML_TYPE_F32, 1, 1, 1, 1, NULL, 0, function, GGML_N_TASKS_MAX, context));
    ggml_free(scratch);
    return op;
}

/* The node keeps its sources. */
static inline void custom_op_assign(const custom_op *op, struct ggml_tensor *node) {
    node->op = GGML_OP_CUSTOM;
    memcpy(node->op_params, op, sizeof *op);
}

static inline bool custom_op_is_assigned(const custom_op *op, const struct ggml_tensor *node) {
    /* The parameters start with the function. */
    return node->op == GGML_OP_CUSTOM && !memcmp(node->op_params, op->private_to_ggml, sizeof(ggml_custom_op_t));
}

static inline bool is_on_cpu(const struct ggml_tensor *tensor) {
    return tensor->buffer && ggml_backend_buffer_is_host(tensor->buffer);
}

static inline bool has_plain_rows(const struct ggml_tensor *tensor, enum ggml_type type) {
    return tensor && is_on_cpu(tensor) && tensor->type == type && tensor->nb[0] == ggml_type_size(type);
}
