/* The hook in a real ggml graph, against ggml's own kernel. */
#include "layer.h"
#include "support/unit.h"

#include <string.h>

/* Runs the graph twice, as llama.cpp does when it reuses one. */
static void check_layer(layer_shape shape, bool covered) {
    covered &= attention_hook_variant() != NULL;
    attention_hook *hook = attention_hook_new(2);
    layer ours = layer_new(shape, 2, hook);
    shape.in_floats = covered;
    layer theirs = layer_new(shape, 2, NULL);
    layer_run(&theirs);
    layer_run(&ours);
    memset(ours.output->data, 0, ggml_nbytes(ours.output));
    layer_run(&ours);
    assert_int_equal(attention_hook_coverage(hook).taken, covered ? 2 : 0);
    assert_int_equal(attention_hook_coverage(hook).left, covered ? 0 : 2);
    float tolerance = covered ? 0.001f : 0;
    for (int64_t i = 0; i < ggml_nelements(ours.output); i++)
        assert_float_equal(((float *)ours.output->data)[i], ((float *)theirs.output->data)[i], tolerance);
    layer_free(&theirs);
    layer_free(&ours);
    attention_hook_free(hook);
}

static const layer_shape usual = {
    .heads = 6, .kv_heads = 2, .head_size = 64, .tokens = 5, .depth = 70, .kv_type = GGML_TYPE_F16};

static void takes_what_it_covers(void **state) {
    (void)state;
    layer_shape shapes[] = {usual, usual, usual, usual, usual};
    shapes[0].tokens = 1;
    shapes[0].depth = 1200;
    shapes[1].head_size = 80;
    shapes[2].kv_type = GGML_TYPE_Q8_0;
    shapes[3].soft_cap = 2;
    shapes[4].sinks = true;
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        check_layer(shapes[i], true);
}

static void leaves_the_rest(void **state) {
    (void)state;
    layer_shape shapes[] = {usual, usual, usual, usual};
    shapes[0].max_bias = 8;
    shapes[1].kv_type = GGML_TYPE_Q4_0;
    shapes[2].head_size = 512;
    shapes[3].head_size = 72;
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        check_layer(shapes[i], false);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(takes_what_it_covers), cmocka_unit_test(leaves_the_rest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
