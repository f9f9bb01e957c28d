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
    size_t size = problem->keys.head_size, stride = padded(size), total = rows->kv_heads * rows->rows;
    for (size_t first = 0; first < total; first += LANES) {
        size_t count = smaller(LANES, total - first);
        vec squares[LANES];
        for (size_t row = 0; row < count; row++) {
            const float *query = row_in(&problem->queries, rows, first + row);
            squares[row] = splat(LEAST_SQUARE);
            for (size_t i = 0; i < stride; i += LANES) {
                vec elements = i < size ? load(query + i) : splat(0);
                store(work->unrounded + row * stride + i, elements);
                squares[row] = multiply_add(elements, elements, squares[row]);
            }
        }
        vec units = round_rows(work->unrounded, squares, count, stride, work->queries + first * stride / 2);
        store(work->query_units + first, units * (problem->scale * LOG2_E));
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

/* Notes what each row sees of the tile at `start`, and returns whether any sees something. */
static bool load_masks(const block *rows, size_t start, workspace *work) {
    const attention_problem *problem = rows->problem;
    size_t group = group_size(problem), left = problem->positions - start;
    bool seen = false;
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
        seen |= sees != SEES_NONE;
        for (size_t end = smaller((token + 1) * group - rows->first_row, rows->rows); row < end; row++) {
            work->masks[row] = mask;
            work->sees[row] = sees;
        }
    }
    return seen;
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
        ahead.next[i] = array_row(&caches[i]->array, start, rows->first_kv_head, rows->stream);
        ahead.stride[i] = caches[i]->array.row_stride;
        ahead.span[i] = rows->kv_heads * head_bytes(caches[i]->type, size);
        ahead.work_per_position += rows->kv_heads * (rows->rows + 2 * CONVERSION_WORK) * size / (2 * LANES);
    }
    return ahead;
}

/* `first` is the number of the KV head's first row in the block. */
static void score_tile(const cache_tile *keys, size_t first, size_t rows, workspace *work, read_ahead *ahead) {
    size_t depth = padded(keys->head_size) / 2;
    load_tile(keys, KEYS, work, ahead);
    product scores = {.left = work->queries + first * depth,
                      .row_units = work->query_units + first,
                      .panels = work->tile,
                      .column_units = work->tile_units,
                      .out = work->scores,
                      .out_stride = TILE,
                      .rows = rows,
                      .depth = depth,
                      .width = TILE};
    multiply(scores, SET_RESULT, ahead);
}

/* Needs the tile's values loaded. */
static void weigh_tile(const block *rows, workspace *work, char *partials) {
    size_t stride = partial_size(rows->problem), size = padded(rows->problem->values.head_size);
    float soft_cap = rows->problem->soft_cap;
    for (size_t first = 0; first < rows->rows; first += LANES) {
        size_t count = smaller(LANES, rows->rows - first);
        vec squares[LANES];
        for (size_t row = first; row < first + count; row++) {
            float *scores = work->scores + row * TILE;
            partial *state = (partial *)(partials + row * stride);
            bool some_hidden = work->sees[row] != SEES_ALL;
            if (soft_cap != 0)
                cap_scores(scores, soft_cap);
            if (some_hidden)
                mask_scores(scores, work->masks[row]);
            make_room_for(scores, state, size);
            squares[row - first] = some_hidden ? weigh_scores(scores, state, work->tile_units, true)
                                               : weigh_scores(scores, state, work->tile_units, false);
        }
        store(work->weight_units + first,
              round_rows(work->scores + first * TILE, squares, count, TILE, work->weights + first * TILE / 2));
    }
}

static void add_values(const cache_tile *values, const block *rows, workspace *work, char *partials,
                       read_ahead *ahead) {
    load_tile(values, VALUES, work, ahead);
    weigh_tile(rows, work, partials);
    product sums = {.left = work->weights,
                    .row_units = work->weight_units,
                    .panels = work->tile,
                    .out = ((partial *)partials)->values,
                    .out_stride = partial_size(rows->problem) / sizeof(float),
                    .rows = rows->rows,
                    .depth = TILE / 2,
                    .width = values->head_size};
    multiply(sums, ADD_RESULT, ahead);
}

static void attend_segment(const block *rows, size_t segment, workspace *work, char *partials) {
    const attention_problem *problem = rows->problem;
    size_t stride = partial_size(problem), end = smaller((segment + 1) * SEGMENT, problem->positions);
    for (size_t row = 0; row < rows->kv_heads * rows->rows; row++)
        partial_start((partial *)(partials + row * stride), padded(problem->values.head_size), -FLT_MAX);
    for (size_t start = segment * SEGMENT; start < end; start += TILE) {
        if (!load_masks(rows, start, work))
            continue;
        read_ahead ahead = read_ahead_of(rows, start + TILE);
        for (size_t head = 0; head < rows->kv_heads; head++) {
            cache_tile keys = tile_of(&problem->keys, rows, head, start);
            cache_tile values = tile_of(&problem->values, rows, head, start);
            size_t first = head * rows->rows;
            score_tile(&keys, first, rows->rows, work, &ahead);
            add_values(&values, rows, work, partials + first * stride, &ahead);
        }
    }
}

static void fold_segment(const block *rows, size_t segment, workspace *work, const char *partials) {
    const attention_problem *problem = rows->problem;
    size_t stride = partial_size(problem), size = padded(problem->values.head_size);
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
