/* What the scheduler and the code for each instruction set share.
 *
 * Positions are cut into tiles and segments at fixed multiples. Each segment gives a row a partial result, starting
 * from nothing, and the partials are folded in order. So one thread or many may compute them, with the same result. */
#pragma once

#include "kernel.h"

#include <stdint.h>

/* Raise this when a change alters any result: saved state is keyed by it. */
#define ARITHMETIC_VERSION "2"

enum {
    TILE = 64,
    SEGMENT = 512,
    MAX_LANES = 16,
    MAX_HEAD_SIZE = 256,
    MAX_BLOCK_ROWS = 192,
    CACHE_LINE = 64,
};

/* A softmax under way: weights are 2^(score - reference). Arrays of these have a stride of `partial_size`. */
typedef struct {
    _Alignas(CACHE_LINE) float reference;
    _Alignas(CACHE_LINE) float weight_sums[MAX_LANES];
    float values[];
} partial;

/* The rows worked on together: the same range of rows for each of some KV heads. A KV head's rows are numbered token
 * by token, through the query heads that share it. */
typedef struct {
    const attention_problem *problem;
    size_t stream, first_kv_head, kv_heads, first_row, rows;
} block;

typedef enum { SEES_NONE, SEES_SOME, SEES_ALL } visibility;

/* One thread's memory. */
typedef struct {
    /* Pairs of 16-bit integers, and what 1 stands for in each row or position. */
    _Alignas(CACHE_LINE) int32_t queries[MAX_BLOCK_ROWS * MAX_HEAD_SIZE / 2];
    int32_t weights[MAX_BLOCK_ROWS * TILE / 2];
    int32_t tile[TILE * MAX_HEAD_SIZE / 2];
    float query_units[MAX_BLOCK_ROWS], weight_units[MAX_BLOCK_ROWS], tile_units[TILE];
    float unrounded[2 * MAX_LANES * MAX_HEAD_SIZE];
    float scores[MAX_BLOCK_ROWS * TILE];
    char partials[MAX_BLOCK_ROWS * (sizeof(partial) + MAX_HEAD_SIZE * sizeof(float))];
    char totals[MAX_BLOCK_ROWS * (sizeof(partial) + MAX_HEAD_SIZE * sizeof(float))];
    uint16_t padded_masks[MAX_BLOCK_ROWS][TILE];
    const uint16_t *masks[MAX_BLOCK_ROWS];
    visibility sees[MAX_BLOCK_ROWS];
} workspace;

struct attention_variant {
    const char *name;
    void (*load_queries)(const block *rows, workspace *work);
    /* Needs the block's queries loaded. Writes a partial for each of its rows. */
    void (*attend_segment)(const block *rows, size_t segment, workspace *work, char *partials);
    /* Adds a segment's partials to the workspace's totals, which segment 0 starts. */
    void (*fold_segment)(const block *rows, size_t segment, workspace *work, const char *partials);
    void (*store_totals)(const block *rows, const workspace *work);
};

extern const attention_variant attention_avx512, attention_avx2, attention_neon;

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t divide_up(size_t a, size_t b) { return (a + b - 1) / b; }

/* Rows are padded with zeros to whole pairs of the widest vector. */
static inline size_t padded(size_t head_size) { return divide_up(head_size, 2 * MAX_LANES) * 2 * MAX_LANES; }

static inline size_t partial_size(const attention_problem *problem) {
    return sizeof(partial) + padded(problem->values.head_size) * sizeof(float);
}

static inline size_t group_size(const attention_problem *problem) { return problem->heads / problem->kv_heads; }

static inline char *array_row(const attention_array *array, size_t row, size_t head, size_t stream) {
    return array->data + row * array->row_stride + head * array->head_stride + stream * array->stream_stride;
}
