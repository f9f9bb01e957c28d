/* Reads a tile of the cache as f32, and multiplies by it. */
#pragma once

#include "vector.h"

enum { PANEL_VECTORS = 4, PANEL_WIDTH = PANEL_VECTORS * LANES, Q8_BLOCK = 32, Q8_BLOCK_SIZE = 2 + Q8_BLOCK };

/* One KV head's keys or values in a tile. Only the cache's last tile can have fewer than TILE positions. */
typedef struct {
    const char *first;
    size_t stride, positions, head_size;
    attention_type type;
} cache_tile;

/* Fetches the next tile a position at a time, spread over the work on this one: a burst would stall the core. */
typedef struct {
    const char *next[2]; /* keys, values */
    size_t stride[2], span[2];
    size_t positions_left, work_per_position, work_done;
} read_ahead;

/* What converting a vector costs, in the unit of read_ahead's work: one multiply-add. */
enum { CONVERSION_WORK = 3 };

INLINE void read_ahead_after(read_ahead *ahead, size_t work) {
    size_t done = ahead->work_done + work;
    for (; done >= ahead->work_per_position && ahead->positions_left; ahead->positions_left--) {
        done -= ahead->work_per_position;
        UNROLLED for (int i = 0; i < 2; i++) {
            for (size_t offset = 0; offset < ahead->span[i]; offset += CACHE_LINE)
                __builtin_prefetch(ahead->next[i] + offset, 0, 2);
            ahead->next[i] += ahead->stride[i];
        }
    }
    ahead->work_done = done;
}

INLINE vec load_elements(attention_type type, const char *row, size_t index) {
    if (type == ATTENTION_F16)
        return load_halves(row + index * sizeof(uint16_t));
    const char *quantised = row + index / Q8_BLOCK * Q8_BLOCK_SIZE;
    uint16_t scale;
    memcpy(&scale, quantised, sizeof scale);
    return splat_half(scale) * load_bytes(quantised + sizeof scale + index % Q8_BLOCK);
}

INLINE void load_keys_as(attention_type type, cache_tile keys, size_t start, float *panel, read_ahead *ahead) {
    for (size_t column = 0; column < PANEL_WIDTH; column += LANES) {
        const char *rows[LANES];
        UNROLLED for (size_t i = 0; i < LANES; i++) {
            rows[i] = keys.first + smaller(start + column + i, keys.positions - 1) * keys.stride;
        }
        for (size_t element = 0; element < keys.head_size; element += LANES) {
            vec square[LANES];
            UNROLLED for (size_t i = 0; i < LANES; i++) square[i] = load_elements(type, rows[i], element);
            transpose(square);
            UNROLLED for (size_t i = 0; i < LANES; i++) store(panel + (element + i) * PANEL_WIDTH + column, square[i]);
        }
        read_ahead_after(ahead, keys.head_size * CONVERSION_WORK);
    }
}

/* PANEL_WIDTH positions from `start`, as columns. */
static void load_keys(const cache_tile *keys, size_t start, float *panel, read_ahead *ahead) {
    if (keys->type == ATTENTION_F16)
        load_keys_as(ATTENTION_F16, *keys, start, panel, ahead);
    else
        load_keys_as(ATTENTION_Q8_0, *keys, start, panel, ahead);
}

INLINE void load_values_as(attention_type type, cache_tile values, size_t start, size_t vectors, float *panel) {
    const char *row = values.first;
    for (size_t position = 0; position < values.positions; position++, row += values.stride) {
        UNROLLED for (size_t i = 0; i < PANEL_VECTORS; i++) {
            vec elements = i < vectors ? load_elements(type, row, start + i * LANES) : splat(0);
            store(panel + position * PANEL_WIDTH + i * LANES, elements);
        }
    }
}

/* PANEL_WIDTH elements from `start` of each position, with zeros past the head's end. */
static void load_values(const cache_tile *values, size_t start, float *panel, read_ahead *ahead) {
    size_t vectors = (values->head_size - start) / LANES;
    if (values->type == ATTENTION_F16)
        load_values_as(ATTENTION_F16, *values, start, vectors, panel);
    else
        load_values_as(ATTENTION_Q8_0, *values, start, vectors, panel);
    read_ahead_after(ahead, TILE * PANEL_VECTORS * CONVERSION_WORK);
}

/* out = left x panel, or out += left x panel. Strides count floats. */
typedef struct {
    const float *left, *panel;
    float *out;
    size_t left_stride, out_stride, depth;
    bool accumulate;
} product;

/* Each result is one chain of multiply-adds in order of depth, whatever `rows` and `vectors` are. */
INLINE void multiply_in_registers(const product *p, size_t first_row, size_t rows, size_t vectors) {
    const float *left = p->left + first_row * p->left_stride, *panel = p->panel;
    float *out = p->out + first_row * p->out_stride;
    vec sums[PANEL_ROWS][PANEL_VECTORS];
    UNROLLED for (size_t row = 0; row < rows; row++) {
        UNROLLED for (size_t i = 0; i < vectors; i++) {
            sums[row][i] = p->accumulate ? load(out + row * p->out_stride + i * LANES) : splat(0);
        }
    }
    _Pragma("GCC unroll 2") for (size_t step = 0; step < p->depth; step++, panel += PANEL_WIDTH) {
        vec factors[PANEL_ROWS];
        UNROLLED for (size_t row = 0; row < rows; row++) factors[row] = splat(left[row * p->left_stride + step]);
        UNROLLED for (size_t i = 0; i < vectors; i++) {
            vec column = load(panel + i * LANES);
            KEEP_IN_REGISTER(column);
            UNROLLED for (size_t row = 0; row < rows; row++) {
                sums[row][i] = multiply_add(factors[row], column, sums[row][i]);
            }
        }
    }
    UNROLLED for (size_t row = 0; row < rows; row++) {
        UNROLLED for (size_t i = 0; i < vectors; i++) store(out + row * p->out_stride + i * LANES, sums[row][i]);
    }
}

INLINE void multiply_rows(product p, size_t rows, size_t vectors, read_ahead *ahead) {
    for (size_t row = 0, count; row < rows; row += count) {
        /* A lone row has too few chains to fill the pipelines, so the last two groups share their rows. */
        size_t left = rows - row;
        count = left >= 2 * PANEL_ROWS ? PANEL_ROWS : left > PANEL_ROWS ? (left + 1) / 2 : left;
        UNROLLED for (size_t size = 1; size <= PANEL_ROWS; size++) {
            if (count == size)
                multiply_in_registers(&p, row, size, vectors);
        }
        read_ahead_after(ahead, count * vectors * p.depth);
    }
}

/* Gives at least `width` columns of the result: half a panel or a whole one. */
static void multiply(const product *p, size_t rows, size_t width, read_ahead *ahead) {
    if (width > PANEL_WIDTH / 2)
        multiply_rows(*p, rows, PANEL_VECTORS, ahead);
    else
        multiply_rows(*p, rows, PANEL_VECTORS / 2, ahead);
}
