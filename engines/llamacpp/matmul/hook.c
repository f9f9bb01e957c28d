/* The layout of repacked weights and the order of ggml's arithmetic are private to it. So before the hook takes any
 * node, it compares the kernel with ggml on a sample, and takes none unless every bit agrees. */
#include "hook.h"

#include "base/memory.h"
#include "custom_op.h"
#include "kernel.h"

#include <ggml-backend.h>

/* Five tokens reach both of ggml's kernels: the one for four tokens, and the one for the rest. */
enum { SAMPLE_TOKENS = 5, SAMPLE_INPUTS = 4 * MATMUL_BLOCK, SAMPLE_OUTPUTS = MATMUL_COLUMNS, SAMPLE_TENSORS = 3 };

struct matmul_hook {
    matmul_kernel kernel;
    custom_op op;
    bool compared, agrees;
    size_t taken;
};

static matmul_problem problem_of(const struct ggml_tensor *node) {
    const struct ggml_tensor *weights = node->src[0], *input = node->src[1];
    return (matmul_problem){.weights = weights->data,
                            .input = input->data,
                            .output = node->data,
                            .tokens = input->ne[1],
                            .inputs = weights->ne[0],
                            .outputs = weights->ne[1]};
}

static void compute(struct ggml_tensor *node, int thread, int threads, void *context) {
    (void)thread;
    matmul_problem problem = problem_of(node);
    matmul_run(&((matmul_hook *)context)->kernel, &problem, threads);
}

static void fill_sample(struct ggml_tensor *tensor, uint32_t seed) {
    float numbers[SAMPLE_OUTPUTS * SAMPLE_INPUTS], stored[SAMPLE_OUTPUTS * SAMPLE_INPUTS];
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        seed = seed * 1664525 + 1013904223;
        numbers[i] = (float)(int32_t)seed * 0x1p-31f;
    }
    /* One block whose numbers all lie halfway between two steps, to show how ties are rounded. */
    for (int i = 0; i < MATMUL_BLOCK; i++)
        numbers[i] = i ? i - 16.5f : 127;
    ggml_quantize_chunk(tensor->type, numbers, stored, 0, tensor->ne[1], tensor->ne[0], NULL);
    ggml_backend_tensor_set(tensor, stored, 0, ggml_nbytes(tensor));
}

static bool repeats_result(matmul_kernel *kernel, const struct ggml_tensor *node) {
    float output[SAMPLE_TOKENS * SAMPLE_OUTPUTS];
    matmul_problem problem = problem_of(node);
    problem.output = output;
    if (!matmul_reserve(kernel, &problem))
        return false;
    matmul_run(kernel, &problem, 1);
    return !memcmp((const void *)output, node->data, sizeof output);
}

static bool agrees_with_ggml(matmul_kernel *kernel, ggml_backend_buffer_type_t repacked) {
    struct ggml_init_params room = {SAMPLE_TENSORS * ggml_tensor_overhead() + ggml_graph_overhead(), NULL, true};
    struct ggml_context *model = ggml_init(room), *work = ggml_init(room);
    struct ggml_tensor *weights = ggml_new_tensor_2d(model, GGML_TYPE_Q4_0, SAMPLE_INPUTS, SAMPLE_OUTPUTS);
    struct ggml_tensor *input = ggml_new_tensor_2d(work, GGML_TYPE_F32, SAMPLE_INPUTS, SAMPLE_TOKENS);
    struct ggml_tensor *node = ggml_mul_mat(work, weights, input);
    struct ggml_cgraph *graph = ggml_new_graph(work);
    ggml_build_forward_expand(graph, node);

    ggml_backend_t cpu = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, NULL);
    ggml_backend_buffer_t model_buffer = ggml_backend_alloc_ctx_tensors_from_buft(model, repacked);
    ggml_backend_buffer_t work_buffer = cpu ? ggml_backend_alloc_ctx_tensors(work, cpu) : NULL;
    bool agrees = false;
    if (model_buffer && work_buffer) {
        fill_sample(weights, 1);
        fill_sample(input, 2);
        agrees = ggml_backend_graph_compute(cpu, graph) == GGML_STATUS_SUCCESS && repeats_result(kernel, node);
    }
    ggml_backend_buffer_free(work_buffer);
    ggml_backend_buffer_free(model_buffer);
    ggml_backend_free(cpu);
    ggml_free(work);
    ggml_free(model);
    return agrees;
}

static bool is_plain_matrix(const struct ggml_tensor *tensor) {
    return tensor->type == GGML_TYPE_F32 && ggml_is_matrix(tensor) && ggml_is_contiguous(tensor) && tensor->buffer &&
           ggml_backend_buffer_is_host(tensor->buffer);
}

/* One token is bound by memory, where ggml's kernel is as good. */
static bool is_covered(const struct ggml_tensor *node) {
    const struct ggml_tensor *weights = node->src[0], *input = node->src[1];
    return weights->type == GGML_TYPE_Q4_0 && input->ne[1] > 1 && ggml_is_matrix(weights) && !weights->view_src &&
           weights->ne[1] % MATMUL_COLUMNS == 0 && is_plain_matrix(input) && is_plain_matrix(node) && weights->buffer &&
           !strcmp(ggml_backend_buffer_name(weights->buffer), "CPU_REPACK");
}

void matmul_hook_offer(matmul_hook *hook, struct ggml_tensor *node) {
    if (node->op != GGML_OP_MUL_MAT || !hook->kernel.variant || !is_covered(node))
        return;
    if (!hook->compared)
        hook->agrees = agrees_with_ggml(&hook->kernel, ggml_backend_buffer_get_type(node->src[0]->buffer));
    hook->compared = true;
    matmul_problem problem = problem_of(node);
    if (hook->agrees && matmul_reserve(&hook->kernel, &problem)) {
        custom_op_assign(&hook->op, node);
        hook->taken++;
    }
}

matmul_hook *matmul_hook_new(void) {
    matmul_hook *hook = xcalloc(1, sizeof *hook);
    hook->kernel.variant = matmul_variant_at(0);
    hook->op = custom_op_new(compute, hook);
    return hook;
}

void matmul_hook_free(matmul_hook *hook) {
    if (hook)
        matmul_release(&hook->kernel);
    free(hook);
}

size_t matmul_hook_taken(const matmul_hook *hook) { return hook->taken; }
