/* Chooses a variant, and shares a problem among threads. Nothing decided here changes a result. */
#include "variant.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    TASKS_PER_THREAD = 8, /* enough that threads finish close together */
    MIN_BLOCK_ROWS = 48,  /* below this, converting a tile is a large part of the work */
    MAX_SPAN = 512,       /* elements of neighbouring heads that a block reads at one position */
    MAX_SPLIT_BLOCKS = 1024,
    SHARED_PARTIALS_SIZE = 16 << 20, /* pages that are never used cost nothing */
};

struct attention_kernel {
    const attention_variant *variant;
    unsigned max_threads;
    workspace *workspaces;
    char *shared_partials;
    /* All zero between problems. */
    atomic_size_t next_task, threads_done, tasks_done[MAX_SPLIT_BLOCKS];
};

/* A task is a block, or when `split`, a run of its segments. */
typedef struct {
    size_t block_rows, block_heads, row_blocks, head_blocks, blocks, segments, task_segments, block_tasks, tasks;
    bool split;
} plan;

bool attention_covers_head_size(size_t size) { return size > 0 && size <= MAX_HEAD_SIZE && size % MAX_LANES == 0; }

const attention_variant *attention_variant_at(size_t index) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("x86-64-v4") && __builtin_cpu_supports("avx512vnni") && index-- == 0)
        return &attention_avx512;
    if (__builtin_cpu_supports("x86-64-v3") && index == 0)
        return &attention_avx2;
#elif defined(__aarch64__)
    if (index == 0)
        return &attention_neon;
#endif
    (void)index;
    return NULL;
}

const char *attention_variant_name(const attention_variant *variant) { return variant->name; }

attention_kernel *attention_kernel_new(const attention_variant *variant, unsigned max_threads) {
    attention_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return NULL;
    kernel->variant = variant;
    kernel->max_threads = max_threads ? max_threads : 1;
    kernel->workspaces = aligned_alloc(CACHE_LINE, kernel->max_threads * sizeof(workspace));
    kernel->shared_partials = aligned_alloc(CACHE_LINE, SHARED_PARTIALS_SIZE);
    if (kernel->workspaces && kernel->shared_partials)
        return kernel;
    attention_kernel_free(kernel);
    return NULL;
}

void attention_kernel_free(attention_kernel *kernel) {
    if (!kernel)
        return;
    free(kernel->workspaces);
    free(kernel->shared_partials);
    free(kernel);
}

static size_t block_partials_size(const attention_problem *problem, const plan *cut) {
    return cut->block_rows * cut->block_heads * partial_size(problem);
}

/* Equal blocks, no larger than given. */
static plan plan_with(const attention_problem *problem, size_t max_rows, size_t max_heads, size_t wanted_tasks) {
    size_t rows = problem->tokens * group_size(problem);
    plan cut = {.row_blocks = divide_up(rows, max_rows),
                .head_blocks = divide_up(problem->kv_heads, max_heads),
                .segments = problem->positions ? divide_up(problem->positions, SEGMENT) : 1};
    cut.block_rows = divide_up(rows, cut.row_blocks);
    cut.block_heads = divide_up(problem->kv_heads, cut.head_blocks);
    cut.blocks = cut.row_blocks * cut.head_blocks * problem->streams;
    cut.split = cut.segments > 1 && cut.blocks < smaller(wanted_tasks, MAX_SPLIT_BLOCKS) &&
                cut.blocks * cut.segments * block_partials_size(problem, &cut) <= SHARED_PARTIALS_SIZE;
    cut.task_segments = cut.split ? 1 + (cut.segments * cut.blocks - 1) / (2 * wanted_tasks) : cut.segments;
    cut.block_tasks = divide_up(cut.segments, cut.task_segments);
    cut.tasks = cut.blocks * cut.block_tasks;
    return cut;
}

/* The largest blocks that leave every thread enough tasks. With few rows a block takes several KV heads, because
 * they lie side by side in the cache, and memory is read fastest in long runs. */
static plan plan_for(const attention_problem *problem, size_t threads) {
    size_t wanted_tasks = threads > 1 ? threads * TASKS_PER_THREAD : 1;
    size_t rows = smaller(problem->tokens * group_size(problem), MAX_BLOCK_ROWS);
    size_t heads = smaller(divide_up(MIN_BLOCK_ROWS, rows), MAX_SPAN / problem->keys.head_size);
    for (;;) {
        plan cut = plan_with(problem, rows, heads, wanted_tasks);
        if (cut.tasks >= wanted_tasks || (heads == 1 && rows < 2 * MIN_BLOCK_ROWS))
            return cut;
        if (heads > 1)
            heads /= 2;
        else
            rows /= 2;
    }
}

/* Later tokens see more positions, so they go first. */
static block block_at(const attention_problem *problem, const plan *cut, size_t index) {
    size_t first_head = index % cut->head_blocks * cut->block_heads;
    index /= cut->head_blocks;
    size_t first_row = (cut->row_blocks - 1 - index % cut->row_blocks) * cut->block_rows;
    return (block){.problem = problem,
                   .stream = index / cut->row_blocks,
                   .first_kv_head = first_head,
                   .kv_heads = smaller(cut->block_heads, problem->kv_heads - first_head),
                   .first_row = first_row,
                   .rows = smaller(cut->block_rows, problem->tokens * group_size(problem) - first_row)};
}

static void run_block(const attention_variant *variant, const block *rows, size_t segments, workspace *work) {
    variant->load_queries(rows, work);
    for (size_t segment = 0; segment < segments; segment++) {
        variant->attend_segment(rows, segment, work, work->partials);
        variant->fold_segment(rows, segment, work, work->partials);
    }
    variant->store_totals(rows, work);
}

/* Whoever finishes a block's last task folds all its segments. */
static void run_segments(attention_kernel *kernel, const attention_problem *problem, const plan *cut, size_t task,
                         workspace *work) {
    const attention_variant *variant = kernel->variant;
    size_t index = task / cut->block_tasks, size = block_partials_size(problem, cut);
    size_t first = task % cut->block_tasks * cut->task_segments;
    block rows = block_at(problem, cut, index);
    char *partials = kernel->shared_partials + index * cut->segments * size;
    variant->load_queries(&rows, work);
    for (size_t segment = first; segment < smaller(first + cut->task_segments, cut->segments); segment++)
        variant->attend_segment(&rows, segment, work, partials + segment * size);
    if (++kernel->tasks_done[index] < cut->block_tasks)
        return;
    kernel->tasks_done[index] = 0;
    for (size_t segment = 0; segment < cut->segments; segment++)
        variant->fold_segment(&rows, segment, work, partials + segment * size);
    variant->store_totals(&rows, work);
}

void attention_run(attention_kernel *kernel, const attention_problem *problem, unsigned thread, unsigned threads) {
    threads = smaller(threads, kernel->max_threads);
    if (thread >= threads || problem->tokens == 0)
        return;
    plan cut = plan_for(problem, threads);
    workspace *work = &kernel->workspaces[thread];
    for (size_t task; (task = kernel->next_task++) < cut.tasks;) {
        if (cut.split) {
            run_segments(kernel, problem, &cut, task, work);
        } else {
            block rows = block_at(problem, &cut, task);
            run_block(kernel->variant, &rows, cut.segments, work);
        }
    }
    if (++kernel->threads_done == threads) {
        kernel->next_task = 0;
        kernel->threads_done = 0;
    }
}
