#include "kernel.h"

#include <sched.h>
#include <stdlib.h>

const matmul_variant *matmul_variant_at(size_t index) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("x86-64-v4") && __builtin_cpu_supports("avx512vnni") && index-- == 0)
        return &matmul_avx512;
    if (__builtin_cpu_supports("x86-64-v3") && index == 0)
        return &matmul_avx2;
#endif
    (void)index;
    return NULL;
}

bool matmul_reserve(matmul_kernel *kernel, const matmul_problem *problem) {
    size_t blocks = problem->tokens * problem->inputs / MATMUL_BLOCK;
    if (blocks <= kernel->capacity)
        return true;
    matmul_block *grown = realloc(kernel->rounded, blocks * sizeof *grown);
    if (!grown)
        return false;
    kernel->rounded = grown;
    kernel->capacity = blocks;
    return true;
}

void matmul_release(matmul_kernel *kernel) { free(kernel->rounded); }

/* Claims the next run of up to `total` items. Runs shrink, so that threads finish together but seldom meet here. */
static bool claim(atomic_size_t *next, size_t total, unsigned threads, size_t *first, size_t *end) {
    *first = *next;
    do {
        if (*first == total)
            return false;
        *end = *first + 1 + (total - *first - 1) / (2 * threads);
    } while (!atomic_compare_exchange_weak(next, first, *end));
    return true;
}

void matmul_run(matmul_kernel *kernel, const matmul_problem *problem, unsigned threads) {
    size_t first, end;
    while (claim(&kernel->next_token, problem->tokens, threads, &first, &end)) {
        for (size_t token = first; token < end; token++)
            kernel->variant->round_token(problem, token, kernel->rounded);
        kernel->tokens_rounded += end - first;
    }
    /* This waits only for threads that are at work on a token. */
    while (kernel->tokens_rounded < problem->tokens)
        sched_yield();
    while (claim(&kernel->next_output, problem->outputs / MATMUL_COLUMNS, threads, &first, &end))
        for (size_t group = first; group < end; group++)
            kernel->variant->multiply(problem, group * MATMUL_COLUMNS, kernel->rounded);
    if (++kernel->threads_done == threads)
        kernel->next_token = kernel->tokens_rounded = kernel->next_output = kernel->threads_done = 0;
}
