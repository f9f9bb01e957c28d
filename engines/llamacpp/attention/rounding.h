/* Both products are taken in 16-bit integers, which x86 multiplies up to twice as fast as floats.
 *
 * Each query, key, value and tile of a row's weights is rounded with a unit of its own, so none affects another. No
 * sum can overflow 32 bits. Queries and keys are scaled to a length of LENGTH, which bounds their dot product by
 * LENGTH^2. So are a tile's weights, which bounds their sum by sqrt(TILE) * LENGTH, and no value exceeds PEAK. */
#pragma once

#include "vector.h"

enum { LENGTH = 32760, PEAK = 8191 };
_Static_assert(TILE <= 8 * 8 && (8LL * LENGTH + TILE / 2) * PEAK <= INT32_MAX, "a weighted sum fits");

/* Measures start from these, so that nothing divides by zero or is denormal. */
#define LEAST_SQUARE 1e-36f
#define LEAST_PEAK 1e-12f

INLINE void store_pairs(int32_t *to, ivec pairs) { memcpy(to, &pairs, sizeof pairs); }

INLINE ivec round_pairs(vec low, float low_factor, vec high, float high_factor) {
    /* Adding this leaves the nearest integer in the low bits. */
    vec rounder = splat(0x1.8p23f);
    return join_halves((uvec)multiply_add(low, splat(low_factor), rounder),
                       (uvec)multiply_add(high, splat(high_factor), rounder));
}

/* Lane i is the unit for the row whose squares, summed by lane, are squares[i]. */
INLINE vec units_by_length(const vec squares[LANES]) {
    vec lanes[LANES];
    UNROLLED for (size_t i = 0; i < LANES; i++) lanes[i] = squares[i];
    transpose(lanes);
    UNROLLED for (size_t i = LANES - 1; i > 0; i--) lanes[(i - 1) / 2] += lanes[i];
    return square_root(lanes[0]) * (1.0f / LENGTH);
}

INLINE vec units_by_peak(const vec peaks[LANES]) {
    vec lanes[LANES];
    UNROLLED for (size_t i = 0; i < LANES; i++) lanes[i] = peaks[i];
    transpose(lanes);
    UNROLLED for (size_t i = 1; i < LANES; i++) lanes[0] = (vec)larger_integer((ivec)lanes[0], (ivec)lanes[i]);
    return lanes[0] * (1.0f / PEAK);
}

/* Rounds up to LANES rows by length, pairing each element with the one a vector later. Returns their units. */
INLINE vec round_rows(const float *rows, vec squares[LANES], size_t count, size_t size, int32_t *out) {
    for (size_t row = count; row < LANES; row++)
        squares[row] = splat(1);
    vec units = units_by_length(squares);
    float factors[LANES];
    store(factors, 1 / units);
    for (size_t row = 0; row < count; row++, rows += size, out += size / 2) {
        float factor = factors[row];
        UNROLLED_BY(4) for (size_t i = 0; i < size; i += 2 * LANES) {
            store_pairs(out + i / 2, round_pairs(load(rows + i), factor, load(rows + i + LANES), factor));
        }
    }
    return units;
}
