/* A row's running softmax. Scores are in units of log 2, so that weights are powers of two. */
#pragma once

#include "rounding.h"

#include <float.h>
#include <math.h>

#define LOG2_E 1.44269504f
/* How far a score may pass the reference before the reference moves. Floats have the range, and it seldom moves. */
#define HEADROOM 16.0f

static void partial_start(partial *row, size_t size, float reference) {
    row->reference = reference;
    store(row->weight_sums, splat(0));
    for (size_t i = 0; i < size; i += LANES)
        store(row->values + i, splat(0));
}

static void partial_move_reference(partial *row, size_t size, float reference) {
    vec factor = power_of_two(splat(row->reference - reference));
    row->reference = reference;
    store(row->weight_sums, load(row->weight_sums) * factor);
    for (size_t i = 0; i < size; i += LANES)
        store(row->values + i, load(row->values + i) * factor);
}

/* A part that saw no position changes nothing. */
static void partial_fold(partial *total, const partial *part, size_t size) {
    if (part->reference > total->reference)
        partial_move_reference(total, size, part->reference);
    vec factor = power_of_two(splat(part->reference - total->reference));
    store(total->weight_sums, multiply_add(load(part->weight_sums), factor, load(total->weight_sums)));
    for (size_t i = 0; i < size; i += LANES)
        store(total->values + i, multiply_add(load(part->values + i), factor, load(total->values + i)));
}

static void partial_finish(const partial *total, size_t size, float *output) {
    float sum = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        sum += total->weight_sums[lane];
    float inverse = sum == 0 ? 0 : 1 / sum;
    /* Adding zero drops the sign of a zero, the one thing that a hidden value can change. */
    for (size_t i = 0; i < size; i += LANES)
        store(output + i, load(total->values + i) * inverse + 0.0f);
}

/* cap * tanh(score / cap) */
static void cap_scores(float *scores, float soft_cap) {
    for (size_t i = 0; i < TILE; i += LANES) {
        vec score = load(scores + i);
        ivec sign = (ivec)score & INT32_MIN;
        vec decay = power_of_two((vec)((ivec)score | INT32_MIN) * (2 / fabsf(soft_cap)));
        vec capped = (1 - decay) / (1 + decay) * (fabsf(soft_cap) * LOG2_E);
        store(scores + i, (vec)((ivec)capped ^ sign));
    }
}

/* A hidden score is replaced, not added to: it may be NaN. */
static void mask_scores(float *scores, const uint16_t *mask) {
    for (size_t i = 0; i < TILE; i += LANES) {
        vec bias = load_halves(mask + i);
        store(scores + i, choose(bias == -INFINITY, bias, multiply_add(bias, splat(LOG2_E), load(scores + i))));
    }
}

/* Moves the row's reference up if a score is far above it. */
INLINE void make_room_for(const float *scores, partial *row, size_t size) {
    vec highest = load(scores);
    UNROLLED for (size_t i = LANES; i < TILE; i += LANES) highest = larger(highest, load(scores + i));
    if (!any(highest > row->reference + HEADROOM))
        return;
    float reference = row->reference;
    UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
        reference = highest[lane] > reference ? highest[lane] : reference;
    }
    partial_move_reference(row, size, reference);
}

/* Adds a tile's weights to the row's sums, and replaces each score by its weight times its value's unit, which may be
 * NaN where hidden. Returns the squares of those, summed by lane. */
INLINE vec weigh_scores(float *scores, partial *row, const float *value_units, bool some_hidden) {
    vec reference = splat(row->reference), sums = load(row->weight_sums), squares = splat(LEAST_SQUARE);
    UNROLLED for (size_t i = 0; i < TILE; i += LANES) {
        vec weights = power_of_two(load(scores + i) - reference), scaled = weights * load(value_units + i);
        if (some_hidden)
            scaled = choose(weights == 0, weights, scaled);
        store(scores + i, scaled);
        sums += weights;
        squares = multiply_add(scaled, scaled, squares);
    }
    store(row->weight_sums, sums);
    return squares;
}
