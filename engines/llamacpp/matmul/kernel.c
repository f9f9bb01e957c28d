#include "kernel.h"

#include <sched.h>

enum { TASKS_PER_THREAD = 16, SPINS_BEFORE_YIELD = 4096 };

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

static void round_tokens(matmul_kernel *kernel, const matmul_problem *problem, unsigned threads) {
    size_t run = 1 + problem->tokens / (threads * TASKS_PER_THREAD);
    for (size_t first; (first = atomic_fetch_add(&kernel->next_token, run)) < problem->tokens;) {
        size_t token = first;
        for (; token < first + run && token < problem->tokens; token++)
            kernel->variant->round_token(problem, token, kernel->rounded);
        kernel->tokens_rounded += token - first;
    }
    /* This waits only for threads that are at work on a token. */
    for (size_t spins = 0; kernel->tokens_rounded < problem->tokens; spins++)
        if (spins > SPINS_BEFORE_YIELD)
            sched_yield();
}

/* The last group overlaps the one before it when the outputs do not divide evenly, and repeats some results. */
static size_t first_output(const matmul_problem *problem, size_t group) {
    size_t first = group * MATMUL_COLUMNS, last = problem->outputs - MATMUL_COLUMNS;
    return first < last ? first : last;
}

/* A task is a run of groups of outputs. A thread claims its next before it ends one, to know what to fetch. */
static void multiply_groups(matmul_kernel *kernel, const matmul_problem *problem, unsigned thread, unsigned threads) {
    size_t groups = (problem->outputs + MATMUL_COLUMNS - 1) / MATMUL_COLUMNS;
    size_t run = 1 + groups / (threads * TASKS_PER_THREAD);
    for (size_t group = thread * run, next; group < groups; group = next) {
        next = (group + 1) % run ? group + 1 : (threads + kernel->tasks_claimed++) * run;
        kernel->variant->multiply(problem, first_output(problem, group),
                                  first_output(problem, next < groups ? next : group), kernel->rounded);
    }
}

void matmul_run(matmul_kernel *kernel, const matmul_problem *problem, unsigned thread, unsigned threads) {
    round_tokens(kernel, problem, threads);
    multiply_groups(kernel, problem, thread, threads);
    if (++kernel->threads_done == threads)
        kernel->next_token = kernel->tokens_rounded = kernel->tasks_claimed = kernel->threads_done = 0;
}
