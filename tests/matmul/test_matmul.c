/* The kernel for quantised weights against a float64 reference, and its bitwise promise, for every type and for every
 * variant that this CPU can run. */
#include "attention/layer.h"
#include "base/memory.h"
#include "matmul/hook.h"
#include "matmul/kernel.h"
#include "support/unit.h"

#include <math.h>
#include <string.h>

/* In the order of matmul_type. */
static const enum ggml_type types[] = {GGML_TYPE_Q4_0, GGML_TYPE_Q4_1, GGML_TYPE_Q5_0, GGML_TYPE_Q5_1,
                                       GGML_TYPE_Q8_0, GGML_TYPE_Q4_K, GGML_TYPE_Q5_K, GGML_TYPE_Q6_K};
static uint64_t seed = 1;

/* Blocks are random, zero, or all at their peak, which makes the integer sums as large as they can be. Each number is
 * within `noise` steps of one that 8 bits hold exactly; `exact` gets those. */
static void fill(float *numbers, float *exact, size_t count, float noise) {
    for (size_t start = 0; start < count; start += MATMUL_BLOCK) {
        size_t kind = random_below(&seed, 12), peak_at = random_below(&seed, MATMUL_BLOCK);
        float step = kind == 2 ? 0 : ldexpf(kind % 2 ? 1 : -1, (int)random_below(&seed, 3) - 8);
        for (size_t i = 0; i < MATMUL_BLOCK; i++) {
            bool at_peak = kind < 2 || i == peak_at;
            exact[start + i] = step * (at_peak ? 127 : (float)random_below(&seed, 253) - 126);
            numbers[start + i] = exact[start + i] + (at_peak ? 0 : step * noise * ((float)random_below(&seed, 3) - 1));
        }
    }
}

typedef struct {
    struct ggml_context *context;
    ggml_backend_buffer_t buffer;
    struct ggml_tensor *weights, *input;
    float *exact_weights, *exact_input;
} operands;

static operands operands_new(enum ggml_type type, size_t tokens, size_t inputs, size_t outputs) {
    operands self = {.context = ggml_init((struct ggml_init_params){2 * ggml_tensor_overhead(), NULL, true})};
    self.weights = ggml_new_tensor_2d(self.context, type, inputs, outputs);
    self.input = ggml_new_tensor_2d(self.context, GGML_TYPE_F32, inputs, tokens);
    self.buffer = ggml_backend_alloc_ctx_tensors_from_buft(self.context, ggml_backend_cpu_buffer_type());
    ggml_backend_buffer_set_usage(self.buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    self.exact_weights = xcalloc(inputs * outputs, sizeof(float));
    self.exact_input = xcalloc(inputs * tokens, sizeof(float));
    fill(self.exact_weights, self.exact_weights, inputs * outputs, 0);
    ggml_quantize_chunk(type, self.exact_weights, self.weights->data, 0, outputs, inputs, NULL);
    ggml_get_type_traits(type)->to_float(self.weights->data, self.exact_weights, inputs * outputs);
    fill(self.input->data, self.exact_input, inputs * tokens, 0.45f);
    return self;
}

static void operands_free(const operands *self) {
    free(self->exact_weights);
    free(self->exact_input);
    ggml_backend_buffer_free(self->buffer);
    ggml_free(self->context);
}

static void check_against_reference(const operands *in, const float *output) {
    size_t inputs = in->weights->ne[0], outputs = in->weights->ne[1], tokens = in->input->ne[1];
    for (size_t sample = 0; sample < 2 * outputs; sample++) {
        size_t token = sample < outputs ? tokens - 1 : random_below(&seed, tokens), column = sample % outputs;
        double sum = 0, magnitude = 0;
        for (size_t i = 0; i < inputs; i++) {
            double term = (double)in->exact_weights[column * inputs + i] * in->exact_input[token * inputs + i];
            sum += term;
            magnitude += fabs(term);
        }
        assert_true(fabs(output[token * outputs + column] - sum) <= 1e-6 * (magnitude + 1));
    }
}

/* Multiplies every `step`th token from `first` in a graph, which runs twice as when llama.cpp reuses one. The tokens
 * lie along the input's second or third dimension. Returns whether the hook took the product. */
static bool run_hooked(const operands *in, size_t first, size_t step, size_t count, float *output) {
    struct ggml_context *context = ggml_init((struct ggml_init_params){4 * MIB, NULL, true});
    size_t stride = step * in->input->nb[1], rows = random_below(&seed, 2) ? count : 1;
    struct ggml_tensor *node = ggml_mul_mat(context, in->weights,
                                            ggml_view_3d(context, in->input, in->input->ne[0], rows, count / rows,
                                                         stride, rows * stride, first * in->input->nb[1]));
    struct ggml_cgraph *graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, node);
    ggml_backend_t cpu = cpu_backend(1 + (int)random_below(&seed, 3));
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(context, cpu);
    matmul_hook *hook = matmul_hook_new();
    for (int reuse = 0; reuse < 2; reuse++) {
        matmul_hook_offer(hook, node);
        memset(node->data, 0xff, ggml_nbytes(node));
        assert_int_equal(ggml_backend_graph_compute(cpu, graph), GGML_STATUS_SUCCESS);
    }
    memcpy(output, node->data, ggml_nbytes(node));
    bool taken = node->op == GGML_OP_CUSTOM;
    matmul_hook_free(hook);
    ggml_backend_buffer_free(buffer);
    ggml_backend_free(cpu);
    ggml_free(context);
    return taken;
}

static void check_variant(const matmul_variant *variant, matmul_problem problem, const operands *in) {
    size_t tokens = problem.tokens, row_size = problem.outputs * sizeof(float);
    matmul_kernel kernel = {.variant = variant,
                            .rounded = xcalloc(tokens * problem.inputs / MATMUL_BLOCK, sizeof(matmul_block))};
    float *whole = problem.output = xcalloc(tokens, row_size), *part = xcalloc(tokens, row_size);
    matmul_run(&kernel, &problem, 0, 1);
    check_against_reference(in, whole);

    size_t first = random_below(&seed, tokens);
    problem.input.data += first * problem.input.strides[0];
    problem.tokens = 1;
    problem.output = part;
    matmul_run(&kernel, &problem, 0, 1);
    assert_memory_equal(part, whole + first * problem.outputs, row_size);

    if (variant == matmul_variant_at(0)) {
        size_t step = 1 + random_below(&seed, 2), count = (tokens - first + step - 1) / step;
        assert_true(run_hooked(in, first, step, count, part));
        for (size_t i = 0; i < count; i++)
            assert_memory_equal(part + i * problem.outputs, whole + (first + i * step) * problem.outputs, row_size);
    }
    free(part);
    free(whole);
    free(kernel.rounded);
}

static void is_right_in_any_batch(void **state) {
    (void)state;
    if (!matmul_variant_at(0))
        skip();
    for (size_t round = 0; round < 9 * MATMUL_TYPES; round++) {
        matmul_type type = round % MATMUL_TYPES;
        size_t unit = ggml_blck_size(types[type]), inputs = unit * (1 + random_below(&seed, 1300 / unit));
        size_t tokens = round % 9 ? 1 + random_below(&seed, 20) : 190 + random_below(&seed, 220);
        size_t outputs = MATMUL_COLUMNS + random_below(&seed, round % 9 == 1 && inputs < 600 ? 1500 : 70);
        operands in = operands_new(types[type], tokens, inputs, outputs);
        matmul_input input = {in.input->data, {tokens, 1}, {in.input->nb[1]}};
        matmul_problem problem = {type, in.weights->data, in.weights->nb[1], input, NULL, tokens, inputs, outputs};
        for (size_t i = 0; matmul_variant_at(i); i++)
            check_variant(matmul_variant_at(i), problem, &in);
        operands_free(&in);
    }
}

static void leaves_the_rest(void **state) {
    (void)state;
    float output[MATMUL_COLUMNS];
    operands left[] = {operands_new(GGML_TYPE_Q3_K, 1, 256, MATMUL_COLUMNS),
                       operands_new(GGML_TYPE_F16, 1, 256, MATMUL_COLUMNS),
                       operands_new(GGML_TYPE_Q4_0, 1, 256, MATMUL_COLUMNS - 1)};
    for (size_t i = 0; i < COUNT_OF(left); i++) {
        assert_false(run_hooked(&left[i], 0, 1, 1, output));
        operands_free(&left[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(is_right_in_any_batch), cmocka_unit_test(leaves_the_rest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
