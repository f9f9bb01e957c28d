/* The kernel, written once: each instruction set's file ends by including it.
 *
 * Lanes are positions for the scores and elements for the values, never rows. So one path serves any number of rows
 * at full width, and a row's operations are the same in every batch. */
#pragma once

#include "softmax.h"
#include "tile.h"

enum { HALF_MINUS_INFINITY = 0xfc00 };

/* The token and query head of a block's row. */
typedef struct {
    size_t token, head;
} row_place;

static row_place place_of(const block *rows, size_t index) {
    size_t group = group_size(rows->problem), row = rows->first_row + index % rows->rows;
    return (row_place){row / group, (rows->first_kv_head + index / rows->rows) * group + row % group};
}

static float *row_in(const attention_array *array, const block *rows, size_t index) {
    row_place place = place_of(rows, index);
    return (float *)array_row(array, place.token, place.head, rows->stream);
}

static void load_queries(const block *rows, workspace *work) {
    const attention_problem *problem = rows->problem;
    size_t size = problem->keys.head_size;
    for (size_t row = 0; row < rows->kv_heads * rows->rows; row++) {
        const float *query = row_in(&problem->queries, rows, row);
        for (size_t i = 0; i < size; i += LANES)
            store(work->queries + row * size + i, load(query + i) * (problem->scale * LOG2_E));
    }
}

static visibility visibility_of(const uint16_t *mask) {
    uint16_t biased = 0, shown = 0;
    for (size_t i = 0; i < TILE; i++) {
        biased |= mask[i];
        shown |= mask[i] ^ HALF_MINUS_INFINITY;
    }
    return !shown ? SEES_NONE : biased ? SEES_SOME : SEES_ALL;
}

/* Notes what each row sees of the tile at `start`, and returns what they see together. */
static visibility load_masks(const block *rows, size_t start, workspace *work) {
    const attention_problem *problem = rows->problem;
    size_t group = group_size(problem), left = problem->positions - start;
    bool none = true, all = true;
    for (size_t row = 0, token = rows->first_row / group; row < rows->rows; token++) {
        const uint16_t *mask = (const uint16_t *)array_row(&problem->mask, token, 0, rows->stream) + start;
        for (size_t i = TILE; i < smaller(2 * TILE, left); i += CACHE_LINE / sizeof *mask)
            __builtin_prefetch(mask + i, 0, 2);
        if (left < TILE) {
            for (size_t i = 0; i < TILE; i++)
                work->padded_masks[row][i] = i < left ? mask[i] : HALF_MINUS_INFINITY;
            mask = work->padded_masks[row];
        }
        visibility sees = visibility_of(mask);
        none &= sees == SEES_NONE;
        all &= sees == SEES_ALL;
        for (size_t end = smaller((token + 1) * group - rows->first_row, rows->rows); row < end; row++) {
            work->masks[row] = mask;
            work->sees[row] = sees;
        }
    }
    return none ? SEES_NONE : all ? SEES_ALL : SEES_SOME;
}

static cache_tile tile_of(const attention_cache *cache, const block *rows, size_t head, size_t start) {
    return (cache_tile){array_row(&cache->array, start, rows->first_kv_head + head, rows->stream),
                        cache->array.row_stride, smaller(TILE, rows->problem->positions - start), cache->head_size,
                        cache->type};
}

static read_ahead read_ahead_of(const block *rows, size_t start) {
    const attention_problem *problem = rows->problem;
    if (start >= problem->positions)
        return (read_ahead){0};
    read_ahead ahead = {.positions_left = smaller(TILE, problem->positions - start)};
    const attention_cache *caches[] = {&problem->keys, &problem->values};
    for (size_t i = 0; i < 2; i++) {
        size_t size = caches[i]->head_size;
        size_t bytes = caches[i]->type == ATTENTION_F16 ? size * sizeof(uint16_t) : size / Q8_BLOCK * Q8_BLOCK_SIZE;
        ahead.next[i] = array_row(&caches[i]->array, start, rows->first_kv_head, rows->stream);
        ahead.stride[i] = caches[i]->array.row_stride;
        ahead.span[i] = rows->kv_heads * bytes;
        ahead.work_per_position += rows->kv_heads * (rows->rows + CONVERSION_WORK) * size / LANES;
    }
    return ahead;
}

static void score_tile(const cache_tile *keys, const float *queries, size_t rows, workspace *work, read_ahead *ahead) {
    product scores = {queries, work->tile, NULL, keys->head_size, TILE, keys->head_size, false};
    for (size_t start = 0; start < TILE; start += PANEL_WIDTH) {
        load_keys(keys, start, work->tile, ahead);
        scores.out = work->weights + start;
        multiply(&scores, rows, PANEL_WIDTH, ahead);
    }
}

static void weigh_tile(const block *rows, workspace *work, char *partials) {
    size_t stride = partial_size(rows->problem), size = padded_value_size(rows->problem);
    float soft_cap = rows->problem->soft_cap;
    for (size_t row = 0; row < rows->rows; row++) {
        float *scores = work->weights + row * TILE;
        if (soft_cap != 0)
            cap_scores(scores, soft_cap);
        if (work->sees[row] != SEES_ALL)
            mask_scores(scores, work->masks[row]);
        weigh_scores(scores, (partial *)(partials + row * stride), size);
    }
}

static bool is_finite(const float *panel, size_t positions) {
    ivec found = {0};
    for (size_t i = 0; i < positions * PANEL_WIDTH; i += LANES)
        found |= load(panel + i) * 0 != 0;
    return !any(found);
}

/* A hidden value has weight 0, which cancels it only if it is finite. Otherwise each row skips those it cannot see. */
static void multiply_shown(const product *whole, size_t rows, size_t width, const workspace *work, read_ahead *ahead) {
    for (size_t row = 0; row < rows; row++) {
        for (size_t position = 0; position < whole->depth; position++) {
            product one = {.left = whole->left + row * whole->left_stride + position,
                           .panel = whole->panel + position * PANEL_WIDTH,
                           .out = whole->out + row * whole->out_stride,
                           .depth = 1,
                           .accumulate = true};
            if (work->masks[row][position] != HALF_MINUS_INFINITY)
                multiply(&one, 1, width, ahead);
        }
    }
}

static void add_values(const cache_tile *values, const block *rows, visibility together, workspace *work,
                       char *partials, read_ahead *ahead) {
    size_t stride = partial_size(rows->problem) / sizeof(float);
    product sums = {work->weights, work->tile, NULL, TILE, stride, values->positions, true};
    for (size_t start = 0; start < values->head_size; start += PANEL_WIDTH) {
        load_values(values, start, work->tile, ahead);
        sums.out = ((partial *)partials)->values + start;
        if (together == SEES_ALL || is_finite(work->tile, values->positions))
            multiply(&sums, rows->rows, values->head_size - start, ahead);
        else
            multiply_shown(&sums, rows->rows, values->head_size - start, work, ahead);
    }
}

static void attend_segment(const block *rows, size_t segment, workspace *work, char *partials) {
    const attention_problem *problem = rows->problem;
    size_t stride = partial_size(problem), end = smaller((segment + 1) * SEGMENT, problem->positions);
    for (size_t row = 0; row < rows->kv_heads * rows->rows; row++)
        partial_start((partial *)(partials + row * stride), padded_value_size(problem), -FLT_MAX);
    for (size_t start = segment * SEGMENT; start < end; start += TILE) {
        visibility together = load_masks(rows, start, work);
        if (together == SEES_NONE)
            continue;
        read_ahead ahead = read_ahead_of(rows, start + TILE);
        for (size_t head = 0; head < rows->kv_heads; head++) {
            cache_tile keys = tile_of(&problem->keys, rows, head, start);
            cache_tile values = tile_of(&problem->values, rows, head, start);
            size_t first = head * rows->rows;
            score_tile(&keys, work->queries + first * keys.head_size, rows->rows, work, &ahead);
            weigh_tile(rows, work, partials + first * stride);
            add_values(&values, rows, together, work, partials + first * stride, &ahead);
        }
    }
}

static void fold_segment(const block *rows, size_t segment, workspace *work, const char *partials) {
    const attention_problem *problem = rows->problem;
    size_t stride = partial_size(problem), size = padded_value_size(problem);
    for (size_t row = 0; row < rows->kv_heads * rows->rows; row++) {
        partial *total = (partial *)(work->totals + row * stride);
        if (segment == 0) {
            partial_start(total, size, problem->sinks ? problem->sinks[place_of(rows, row).head] * LOG2_E : -FLT_MAX);
            total->weight_sums[0] = problem->sinks ? 1 : 0;
        }
        partial_fold(total, (const partial *)(partials + row * stride), size);
    }
}

static void store_totals(const block *rows, const workspace *work) {
    const attention_problem *problem = rows->problem;
    for (size_t row = 0; row < rows->kv_heads * rows->rows; row++)
        partial_finish((const partial *)(work->totals + row * partial_size(problem)), problem->values.head_size,
                       row_in(&problem->output, rows, row));
}

const attention_variant VARIANT = {VARIANT_NAME "-" ARITHMETIC_VERSION, load_queries, attend_segment, fold_segment,
                                   store_totals};
