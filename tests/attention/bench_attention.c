/* Times attention alone, Hearth's kernel beside ggml's, with caches too large for the processor's.
 * Usage: bench_attention THREADS [HEADS,KV_HEADS,HEAD_SIZE,TOKENS,DEPTH[,q8_0] ...] */
#include "base/memory.h"
#include "layer.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { ROUNDS = 5, COLD_BYTES = 200 << 20, MAX_COPIES = 200, FEW_TOKENS = 16 };

static const char *usual_cases[] = {
    "14,2,64,1,8192",  "14,2,64,8,8192",   "14,2,64,128,8192", "14,2,64,512,0",     "14,2,64,1,8192,q8_0",
    "12,2,128,1,8192", "12,2,128,64,8192", "32,8,128,1,8192",  "32,8,128,64,4096",  "32,8,128,1,8192,q8_0",
    "9,3,64,1,8192",   "9,3,64,128,8192",  "32,32,64,1,4096",  "32,32,64,128,4096",
};

static double seconds_to_run(const layer *self) {
    int64_t start = ggml_time_us();
    layer_run(self);
    return (double)(ggml_time_us() - start) / 1e6;
}

static layer_shape parse_shape(const char *text) {
    layer_shape shape = {.kv_type = strstr(text, "q8_0") ? GGML_TYPE_Q8_0 : GGML_TYPE_F16};
    int *fields[] = {&shape.heads, &shape.kv_heads, &shape.head_size, &shape.tokens, &shape.depth};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        char *end;
        *fields[i] = (int)strtol(text, &end, 10);
        text = end + (*end == ',');
    }
    GGML_ASSERT(shape.heads > 0 && shape.kv_heads > 0 && shape.head_size > 0 && shape.tokens > 0);
    return shape;
}

static void compare(const char *name, int threads) {
    layer_shape shape = parse_shape(name);
    double bytes = 2.0 * (shape.depth + shape.tokens) * shape.kv_heads * ggml_row_size(shape.kv_type, shape.head_size);
    double flops = 4.0 * shape.tokens * (shape.depth + (shape.tokens + 1) / 2.0) * shape.heads * shape.head_size;
    shape.copies = shape.tokens > FEW_TOKENS ? 1 : (int)fmin(ceil(COLD_BYTES / bytes), MAX_COPIES);
    attention_hook *hook = attention_hook_new(threads);
    layer ours = layer_new(shape, threads, hook), theirs = layer_new(shape, threads, NULL);
    double our_time = INFINITY, their_time = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        our_time = fmin(our_time, seconds_to_run(&ours) / shape.copies);
        if (round < 2 || their_time * shape.copies < 0.05)
            their_time = fmin(their_time, seconds_to_run(&theirs) / shape.copies);
    }
    printf("%-22s %9.3f %9.3f %6.2fx %8.1f %6.1f\n", name, their_time * 1e3, our_time * 1e3, their_time / our_time,
           flops / our_time / 1e9, bytes / our_time / 1e9);
    layer_free(&theirs);
    layer_free(&ours);
    attention_hook_free(hook);
}

int main(int argc, char **argv) {
    int threads = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 2;
    ggml_time_init();
    printf("%s, %d threads, best time for a layer\n", attention_hook_variant(), threads);
    printf("%-22s %9s %9s %7s %8s %6s\n", "case", "ggml ms", "Hearth ms", "ratio", "GFLOP/s", "GB/s");
    for (size_t i = 0; argc <= 2 && i < COUNT_OF(usual_cases); i++)
        compare(usual_cases[i], threads);
    for (int i = 2; i < argc; i++)
        compare(argv[i], threads);
    return 0;
}
