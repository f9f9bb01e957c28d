/* Matrix products of 16-bit integers. They are exact, so how rows are grouped cannot change them. */
#pragma once

#include "read_ahead.h"

enum { PANEL_WIDTH = PANEL_VECTORS * LANES };

/* Each of `depth` steps multiplies a pair. The right side is stored as panels of PANEL_WIDTH columns, step by step. */
typedef struct {
    const int32_t *left, *panels;
    const float *row_units, *column_units; /* only SET_RESULT has column units */
    float *out;
    size_t out_stride, rows, depth, width;
} product;

typedef enum { SET_RESULT, ADD_RESULT } result_use;

INLINE size_t panel_offset(size_t column, size_t depth) {
    return column / PANEL_WIDTH * PANEL_WIDTH * depth + column % PANEL_WIDTH;
}

INLINE void multiply_panel(const product *p, result_use use, size_t first_row, size_t rows, size_t column,
                           size_t vectors) {
    const int32_t *left = p->left + first_row * p->depth;
    const ivec *panel = (const ivec *)(p->panels + column * p->depth);
    dot_sums sums[PANEL_ROWS][PANEL_VECTORS] = {0};
    for (const int32_t *end = left + p->depth; left < end; left += 2, panel += 2 * PANEL_VECTORS) {
        UNROLLED for (size_t step = 0; step < 2; step++) {
            UNROLLED for (size_t row = 0; row < rows; row++) {
                ivec pair = splat_integer(left[row * p->depth + step]);
                UNROLLED for (size_t i = 0; i < vectors; i++) {
                    sums[row][i] = dot_add(sums[row][i], pair, panel[step * PANEL_VECTORS + i]);
                }
            }
        }
    }
    UNROLLED for (size_t row = 0; row < rows; row++) {
        vec unit = splat(p->row_units[first_row + row]);
        float *out = p->out + (first_row + row) * p->out_stride + column;
        UNROLLED for (size_t i = 0; i < vectors; i++) {
            vec sum = __builtin_convertvector(dot_total(sums[row][i]), vec);
            store(out + i * LANES, use == ADD_RESULT ? multiply_add(sum, unit, load(out + i * LANES))
                                                     : sum * unit * load(p->column_units + column + i * LANES));
        }
    }
}

INLINE void multiply_rows(const product *p, result_use use, size_t first_row, size_t rows, read_ahead *ahead) {
    for (size_t column = 0; column < p->width; column += PANEL_WIDTH) {
        if (PANEL_VECTORS > 2 && p->width - column <= PANEL_WIDTH / 2)
            multiply_panel(p, use, first_row, rows, column, PANEL_VECTORS / 2);
        else
            multiply_panel(p, use, first_row, rows, column, PANEL_VECTORS);
        read_ahead_after(ahead, rows * PANEL_VECTORS * p->depth);
    }
}

INLINE void multiply(product p, result_use use, read_ahead *ahead) {
    for (size_t row = 0, count; row < p.rows; row += count) {
        /* A lone row is bound by loads, so the last two groups share their rows. */
        size_t left = p.rows - row;
        count = left >= 2 * PANEL_ROWS ? PANEL_ROWS : left > PANEL_ROWS ? (left + 1) / 2 : left;
        UNROLLED for (size_t size = 1; size <= PANEL_ROWS; size++) {
            if (count == size)
                multiply_rows(&p, use, row, size, ahead);
        }
    }
}
