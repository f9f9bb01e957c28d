/* The Q4_0 kernel must give ggml's own bits: through the hook, and for every variant that this CPU can run. */
#include "attention/layer.h"
#include "base/memory.h"
#include "matmul/hook.h"
#include "matmul/kernel.h"
#include "support/unit.h"

#include <math.h>
#include <string.h>

typedef struct {
    enum ggml_type type;
    size_t tokens, inputs, outputs;
    bool repacked;
} shape;

static uint64_t seed = 1;

/* Blocks are random, zero, or all at their peak, which makes the integer sums as large as they can be. */
static void fill(struct ggml_tensor *tensor) {
    size_t count = ggml_nelements(tensor);
    float *numbers = xcalloc(count, sizeof *numbers), *stored = xcalloc(count, sizeof *stored);
    for (size_t start = 0; start < count; start += MATMUL_BLOCK) {
        size_t kind = random_below(&seed, 12);
        float peak = ldexpf(kind % 2 ? 1 : -1, (int)random_below(&seed, 24) - 16);
        for (size_t i = 0; kind != 2 && i < MATMUL_BLOCK; i++)
            numbers[start + i] = kind < 2 ? peak : peak * ((float)random_below(&seed, 2001) / 1000 - 1);
    }
    ggml_quantize_chunk(tensor->type, numbers, stored, 0, tensor->ne[1], tensor->ne[0], NULL);
    ggml_backend_tensor_set(tensor, stored, 0, ggml_nbytes(tensor));
    free(stored);
    free(numbers);
}

static ggml_backend_buffer_type_t repacking(ggml_backend_t cpu) {
    ggml_backend_dev_t device = ggml_backend_get_device(cpu);
    ggml_backend_dev_get_extra_bufts_t extras = (ggml_backend_dev_get_extra_bufts_t)ggml_backend_reg_get_proc_address(
        ggml_backend_dev_backend_reg(device), "ggml_backend_dev_get_extra_bufts");
    ggml_backend_buffer_type_t *type = extras(device);
    while (*type && strcmp(ggml_backend_buft_name(*type), "CPU_REPACK") != 0)
        type++;
    assert_non_null(*type);
    return *type;
}

static void check_variants(const struct ggml_tensor *node, shape size, const void *expected) {
    matmul_problem problem = {node->src[0]->data, node->src[1]->data, node->data,
                              size.tokens,        size.inputs,        size.outputs};
    for (size_t i = 0; matmul_variant_at(i); i++) {
        matmul_kernel kernel = {.variant = matmul_variant_at(i)};
        assert_true(matmul_reserve(&kernel, &problem));
        memset(node->data, 0xff, ggml_nbytes(node));
        matmul_run(&kernel, &problem, 1);
        assert_memory_equal(node->data, expected, ggml_nbytes(node));
        matmul_release(&kernel);
    }
}

static void check_product(matmul_hook *hook, shape size, bool covered) {
    ggml_backend_t cpu = cpu_backend(1 + (int)random_below(&seed, 3));
    struct ggml_init_params room = {2 * ggml_tensor_overhead() + ggml_graph_overhead(), NULL, true};
    struct ggml_context *stored = ggml_init(room), *computed = ggml_init(room);
    struct ggml_tensor *node = ggml_mul_mat(computed, ggml_new_tensor_2d(stored, size.type, size.inputs, size.outputs),
                                            ggml_new_tensor_2d(computed, GGML_TYPE_F32, size.inputs, size.tokens));
    ggml_backend_buffer_t weights = ggml_backend_alloc_ctx_tensors_from_buft(
        stored, size.repacked ? repacking(cpu) : ggml_backend_cpu_buffer_type());
    ggml_backend_buffer_t activations = ggml_backend_alloc_ctx_tensors(computed, cpu);
    fill(node->src[0]);
    fill(node->src[1]);
    struct ggml_cgraph *graph = ggml_new_graph(computed);
    ggml_build_forward_expand(graph, node);
    assert_int_equal(ggml_backend_graph_compute(cpu, graph), GGML_STATUS_SUCCESS);
    void *expected = xmemdup(node->data, ggml_nbytes(node));

    size_t taken = matmul_hook_taken(hook);
    for (int reuse = 0; reuse < 2; reuse++) {
        matmul_hook_offer(hook, node);
        memset(node->data, 0xff, ggml_nbytes(node));
        assert_int_equal(ggml_backend_graph_compute(cpu, graph), GGML_STATUS_SUCCESS);
        assert_memory_equal(node->data, expected, ggml_nbytes(node));
        assert_int_equal(matmul_hook_taken(hook), taken + covered);
    }
    if (covered)
        check_variants(node, size, expected);
    free(expected);
    ggml_backend_buffer_free(activations);
    ggml_backend_buffer_free(weights);
    ggml_free(computed);
    ggml_free(stored);
    ggml_backend_free(cpu);
}

static void repeats_ggml_bit_for_bit(void **state) {
    if (!matmul_variant_at(0))
        skip();
    for (size_t i = 0; i < 40; i++) {
        shape size = {.type = GGML_TYPE_Q4_0, .repacked = true};
        size.tokens = 2 + random_below(&seed, i % 8 ? 20 : 450);
        size.inputs = MATMUL_BLOCK * (1 + random_below(&seed, 50));
        size.outputs = MATMUL_COLUMNS * (1 + random_below(&seed, 6));
        check_product(*state, size, true);
    }
}

static void leaves_the_rest(void **state) {
    check_product(*state, (shape){GGML_TYPE_Q4_0, 5, 256, 64, false}, false);
    check_product(*state, (shape){GGML_TYPE_Q8_0, 5, 256, 64, false}, false);
    if (!matmul_variant_at(0))
        return;
    check_product(*state, (shape){GGML_TYPE_Q4_0, 1, 256, 64, true}, false);
    check_product(*state, (shape){GGML_TYPE_Q4_0, 5, 256, 40, true}, false);
    check_product(*state, (shape){GGML_TYPE_Q4_K, 5, 256, 64, true}, false);
}

int main(void) {
    matmul_hook *hook = matmul_hook_new();
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(repeats_ggml_bit_for_bit, hook),
                                       cmocka_unit_test_prestate(leaves_the_rest, hook)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    matmul_hook_free(hook);
    return failures;
}
