/* Turns a tile of the cache into the right side of a product. */
#pragma once

#include "product.h"
#include "rounding.h"

enum { Q8_BLOCK = 32, Q8_BLOCK_SIZE = 2 + Q8_BLOCK };

/* One KV head's keys or values in a tile. Only the cache's last tile can have fewer than TILE positions. */
typedef struct {
    const char *first;
    size_t stride, positions, head_size;
    attention_type type;
} cache_tile;

/* read_ahead fills only the outer caches, where strided rows collide less. This far ahead they move to the first. */
enum { NEAR_POSITIONS = 16 };

INLINE size_t head_bytes(attention_type type, size_t head_size) {
    return type == ATTENTION_F16 ? head_size * sizeof(uint16_t) : head_size / Q8_BLOCK * Q8_BLOCK_SIZE;
}

/* `start` is where a q8_0 block starts. */
INLINE vec load_elements(attention_type type, const char *row, size_t start, size_t offset) {
    if (type == ATTENTION_F16)
        return load_halves(row + (start + offset) * sizeof(uint16_t));
    const char *quantised = row + start / Q8_BLOCK * Q8_BLOCK_SIZE;
    uint16_t scale;
    memcpy(&scale, quantised, sizeof scale);
    return splat_half(scale) * load_bytes(quantised + sizeof scale + offset);
}

typedef enum { BY_SQUARES, BY_PEAK } measure;

/* Peaks compare as integers, so that a NaN wins. */
INLINE vec measure_with(measure how, vec so_far, vec elements) {
    if (how == BY_SQUARES)
        return multiply_add(elements, elements, so_far);
    return (vec)larger_integer((ivec)so_far, (ivec)elements & INT32_MAX);
}

/* Writes LANES positions as padded rows of floats, and measures each by lane. Past the end, the last is repeated. */
INLINE void convert_rows_as(attention_type type, cache_tile tile, size_t first, float *out, measure how, vec *sizes) {
    size_t stride = padded(tile.head_size);
    for (size_t row = 0; row < LANES; row++, out += stride) {
        const char *from = tile.first + smaller(first + row, tile.positions - 1) * tile.stride;
        vec size = splat(how == BY_SQUARES ? LEAST_SQUARE : LEAST_PEAK);
        size_t i = 0;
        for (size_t offset = 0; offset < head_bytes(type, tile.head_size); offset += CACHE_LINE)
            __builtin_prefetch(from + NEAR_POSITIONS * tile.stride + offset);
        UNROLLED_BY(4) for (; i + Q8_BLOCK <= tile.head_size; i += Q8_BLOCK) {
            UNROLLED for (size_t j = 0; j < Q8_BLOCK; j += LANES) {
                vec elements = load_elements(type, from, i, j);
                store(out + i + j, elements);
                size = measure_with(how, size, elements);
            }
        }
        for (; i < stride; i += LANES) {
            vec elements = i < tile.head_size ? load_elements(ATTENTION_F16, from, i, 0) : splat(0);
            store(out + i, elements);
            size = measure_with(how, size, elements);
        }
        sizes[row] = size;
    }
}

INLINE void convert_rows(cache_tile tile, size_t first, float *out, measure how, vec *sizes) {
    if (tile.type == ATTENTION_F16)
        convert_rows_as(ATTENTION_F16, tile, first, out, how, sizes);
    else
        convert_rows_as(ATTENTION_Q8_0, tile, first, out, how, sizes);
}

/* Columns are positions, and each step is a pair of elements. */
INLINE void load_keys(cache_tile keys, workspace *work, read_ahead *ahead) {
    size_t stride = padded(keys.head_size);
    for (size_t first = 0; first < TILE; first += LANES) {
        vec squares[LANES];
        convert_rows(keys, first, work->unrounded, BY_SQUARES, squares);
        vec units = units_by_length(squares);
        store(work->tile_units + first, units);
        float factors[LANES];
        store(factors, 1 / units);
        int32_t *column = work->tile + panel_offset(first, stride / 2);
        for (size_t i = 0; i < stride; i += 2 * LANES) {
            vec square[LANES];
            UNROLLED for (size_t row = 0; row < LANES; row++) {
                const float *elements = work->unrounded + row * stride + i;
                square[row] = (vec)round_pairs(load(elements), factors[row], load(elements + LANES), factors[row]);
            }
            transpose(square);
            UNROLLED for (size_t step = 0; step < LANES; step++) {
                store_pairs(column + (i / 2 + step) * PANEL_WIDTH, (ivec)square[step]);
            }
        }
        read_ahead_after(ahead, stride * CONVERSION_WORK);
    }
}

/* Columns are elements, and each step is a pair of positions. */
INLINE void load_values(cache_tile values, workspace *work, read_ahead *ahead) {
    size_t stride = padded(values.head_size);
    for (size_t first = 0; first < TILE; first += 2 * LANES) {
        float factors[2 * LANES];
        for (size_t half = 0; half < 2 * LANES; half += LANES) {
            vec peaks[LANES];
            convert_rows(values, first + half, work->unrounded + half * stride, BY_PEAK, peaks);
            vec units = units_by_peak(peaks);
            store(work->tile_units + first + half, units);
            store(factors + half, 1 / units);
            read_ahead_after(ahead, stride * CONVERSION_WORK);
        }
        for (size_t row = 0; row < LANES; row++) {
            const float *low = work->unrounded + row * stride, *high = low + LANES * stride;
            int32_t *step = work->tile + (first / 2 + row) * PANEL_WIDTH;
            float low_factor = factors[row], high_factor = factors[row + LANES];
            UNROLLED for (size_t i = 0; i < stride; i += LANES) {
                ivec pairs = round_pairs(load(low + i), low_factor, load(high + i), high_factor);
                store_pairs(step + panel_offset(i, TILE / 2), pairs);
            }
        }
    }
}

typedef enum { KEYS, VALUES } tile_role;

INLINE void load_tile_of_size(cache_tile tile, size_t head_size, tile_role role, workspace *work, read_ahead *ahead) {
    tile.head_size = head_size;
    if (role == KEYS)
        load_keys(tile, work, ahead);
    else
        load_values(tile, work, ahead);
}

/* Decoding spends half its time here, so the usual head sizes get loops of a fixed length. */
static void load_tile(const cache_tile *tile, tile_role role, workspace *work, read_ahead *ahead) {
    if (tile->head_size == 64)
        load_tile_of_size(*tile, 64, role, work, ahead);
    else if (tile->head_size == 128)
        load_tile_of_size(*tile, 128, role, work, ahead);
    else
        load_tile_of_size(*tile, tile->head_size, role, work, ahead);
}
