#include "hook.h"

#include "base/memory.h"
#include "custom_op.h"
#include "kernel.h"

struct matmul_hook {
    matmul_kernel kernel;
    custom_op op;
};

static const enum ggml_type ggml_types[MATMUL_TYPES] = {
    [MATMUL_Q4_0] = GGML_TYPE_Q4_0, [MATMUL_Q4_1] = GGML_TYPE_Q4_1, [MATMUL_Q5_0] = GGML_TYPE_Q5_0,
    [MATMUL_Q5_1] = GGML_TYPE_Q5_1, [MATMUL_Q8_0] = GGML_TYPE_Q8_0, [MATMUL_Q4_K] = GGML_TYPE_Q4_K,
    [MATMUL_Q5_K] = GGML_TYPE_Q5_K, [MATMUL_Q6_K] = GGML_TYPE_Q6_K,
};

/* MATMUL_TYPES when there is none. */
static matmul_type type_for(enum ggml_type weights) {
    matmul_type type = 0;
    while (type < MATMUL_TYPES && ggml_types[type] != weights)
        type++;
    return type;
}

static void compute(struct ggml_tensor *node, int thread, int threads, void *context) {
    const struct ggml_tensor *weights = node->src[0], *input = node->src[1];
    matmul_problem problem = {
        .type = type_for(weights->type),
        .weights = weights->data,
        .weight_stride = weights->nb[1],
        .input = {input->data, {input->ne[1], input->ne[2]}, {input->nb[1], input->nb[2], input->nb[3]}},
        .output = node->data,
        .tokens = ggml_nrows(input),
        .inputs = weights->ne[0],
        .outputs = weights->ne[1],
    };
    matmul_run(&((matmul_hook *)context)->kernel, &problem, thread, threads);
}

/* Nothing here may depend on the number of tokens: a product is taken always or never. */
static bool is_covered(const struct ggml_tensor *node) {
    const struct ggml_tensor *weights = node->src[0], *input = node->src[1];
    return type_for(weights->type) < MATMUL_TYPES && ggml_is_matrix(weights) && weights->ne[1] >= MATMUL_COLUMNS &&
           is_on_cpu(weights) && ggml_backend_buffer_get_usage(weights->buffer) == GGML_BACKEND_BUFFER_USAGE_WEIGHTS &&
           has_plain_rows(input, GGML_TYPE_F32) && has_plain_rows(node, GGML_TYPE_F32) && !node->src[2];
}

void matmul_hook_offer(matmul_hook *hook, struct ggml_tensor *node) {
    if (node->op != GGML_OP_MUL_MAT || !hook->kernel.variant || !is_covered(node))
        return;
    size_t blocks = ggml_nelements(node->src[1]) / MATMUL_BLOCK;
    if (blocks > hook->kernel.capacity) {
        hook->kernel.rounded = xrealloc(hook->kernel.rounded, blocks, sizeof *hook->kernel.rounded);
        hook->kernel.capacity = blocks;
    }
    custom_op_assign(&hook->op, node);
}

matmul_hook *matmul_hook_new(void) {
    matmul_hook *hook = xcalloc(1, sizeof *hook);
    hook->kernel.variant = matmul_variant_at(0);
    hook->op = custom_op_new(compute, hook);
    return hook;
}

void matmul_hook_free(matmul_hook *hook) {
    if (hook)
        free(hook->kernel.rounded);
    free(hook);
}

const char *matmul_hook_variant(void) { return matmul_variant_at(0) ? matmul_variant_at(0)->name : NULL; }

bool matmul_hook_covers_weights(enum ggml_type type, const int64_t shape[GGML_MAX_DIMS]) {
    return matmul_variant_at(0) && type_for(type) < MATMUL_TYPES && shape[2] == 1;
}
