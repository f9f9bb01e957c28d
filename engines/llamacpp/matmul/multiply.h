/* The kernel, written once: each instruction set's file ends by including it. */
#pragma once

#include "activations.h"

enum {
    TILE_VECTORS = 2,
    SLAB_TOKENS = 192,         /* whose sums are kept between chunks */
    CHUNK_BLOCKS = SUPERBLOCK, /* unpacked together; they stay in the first-level cache */
    FEW_TOKENS = 4,
    MAX_TOKENS = TILE_TOKENS > FEW_TOKENS ? TILE_TOKENS : FEW_TOKENS,
    CACHE_LINE = 64,
};

/* Some tokens' sums, carried through a chunk of blocks. The destination's stride counts floats. */
typedef struct {
    unpacked_block (*weights)[CHUNK_BLOCKS]; /* for each vector of outputs */
    const matmul_block *rounded;
    size_t blocks, tokens, block_stride;
    const vec *from; /* NULL in the first chunk */
    float *to;
    size_t to_stride;
} chunk;

/* One block of some vectors of outputs and some tokens. */
typedef struct {
    const unpacked_block *weights;
    const matmul_block *rounded;
    size_t tokens, vectors;
} tile;

INLINE void add_part(vec totals[][TILE_VECTORS], tile at, block_parts parts, size_t part) {
    size_t quads = parts == BY_HALVES ? QUADS / 2 : QUADS;
    ivec sums[MAX_TOKENS][TILE_VECTORS];
    UNROLLED for (size_t token = 0; token < at.tokens; token++) {
        UNROLLED for (size_t i = 0; i < at.vectors; i++) {
            sums[token][i] = (ivec){0} + at.rounded[token].biases[part];
        }
    }
    UNROLLED for (size_t step = 0; step < quads; step++) {
        size_t quad = part * quads + step;
        UNROLLED for (size_t token = 0; token < at.tokens; token++) {
            ivec activations = (ivec){0} + at.rounded[token].quads[quad % QUADS];
            UNROLLED for (size_t i = 0; i < at.vectors; i++) {
                sums[token][i] = dot_add(sums[token][i], (ivec)at.weights[i * CHUNK_BLOCKS].quads[quad], activations);
            }
        }
    }
    UNROLLED for (size_t token = 0; token < at.tokens; token++) {
        UNROLLED for (size_t i = 0; i < at.vectors; i++) {
            vec scale = at.weights[i * CHUNK_BLOCKS].scales[part] * at.rounded[token].scale;
            totals[token][i] = multiply_add(to_floats(dot_total(sums[token][i])), scale, totals[token][i]);
        }
    }
}

INLINE void add_block(vec totals[][TILE_VECTORS], tile at, block_parts parts, bool has_offset) {
    add_part(totals, at, parts, 0);
    /* Keeps the compiler from holding the first part's loads for the second, in registers that it lacks. */
    __asm__("" : "+r"(at.rounded));
    if (parts != WHOLE)
        add_part(totals, at, parts, 1);
    UNROLLED for (size_t token = 0; token < (has_offset ? at.tokens : 0); token++) {
        vec sum = at.rounded[token].sum - (vec){0};
        UNROLLED for (size_t i = 0; i < at.vectors; i++) {
            totals[token][i] = multiply_add(at.weights[i * CHUNK_BLOCKS].offset, sum, totals[token][i]);
        }
    }
}

INLINE void multiply_tile(const chunk *work, size_t first, size_t tokens, size_t vector, block_parts parts,
                          bool has_offset) {
    vec totals[TILE_TOKENS][TILE_VECTORS];
    UNROLLED for (size_t token = 0; token < tokens; token++) {
        UNROLLED for (size_t i = 0; i < TILE_VECTORS; i++) {
            totals[token][i] = work->from ? work->from[(first + token) * VECTORS + vector + i] : (vec){0};
        }
    }
    tile at = {work->weights[vector], work->rounded + first, tokens, TILE_VECTORS};
    for (size_t block = 0; block < work->blocks; block++, at.weights++, at.rounded += work->block_stride)
        add_block(totals, at, parts, has_offset);
    UNROLLED for (size_t token = 0; token < tokens; token++) {
        unaligned_vec *to = (unaligned_vec *)(work->to + (first + token) * work->to_stride) + vector;
        UNROLLED for (size_t i = 0; i < TILE_VECTORS; i++) to[i] = totals[token][i];
    }
}

INLINE void multiply_chunk_as(chunk work, block_parts parts, bool has_offset) {
    for (size_t first = 0; first < work.tokens; first += TILE_TOKENS) {
        for (size_t vector = 0; vector < VECTORS; vector += TILE_VECTORS) {
            UNROLLED for (size_t count = TILE_TOKENS; count > 0; count--) {
                if (count == smaller(TILE_TOKENS, work.tokens - first))
                    multiply_tile(&work, first, count, vector, parts, has_offset);
            }
        }
    }
}

static void multiply_chunk(const chunk *work, const weight_format *format) {
    if (format->has_offset)
        multiply_chunk_as(*work, WHOLE, true);
    else if (format->parts == BY_HALVES)
        multiply_chunk_as(*work, BY_HALVES, false);
    else if (!WHOLE_BYTES && format->parts == BY_NIBBLES)
        multiply_chunk_as(*work, BY_NIBBLES, false);
    else
        multiply_chunk_as(*work, WHOLE, false);
}

/* For each byte that is unpacked, one is fetched from `ahead`, in order, which is how memory is read fastest. */
INLINE const char *fetch(const char *ahead, weight_format format) {
    size_t size = LANES * format.stored_size / format.stored_blocks;
    UNROLLED for (size_t i = 0; i < size; i += CACHE_LINE) __builtin_prefetch(ahead + i, 0, 2);
    return ahead + size;
}

INLINE void unpack_chunk_as(matmul_type type, stored_rows rows, const char *ahead, size_t blocks,
                            unpacked_block (*restrict out)[CHUNK_BLOCKS]) {
    const weight_format format = formats[type];
    for (size_t vector = 0; vector < VECTORS; vector++, rows.first += LANES * rows.stride) {
        stored_rows at = rows;
        for (size_t block = 0; block < blocks; block += format.stored_blocks, at.first += format.stored_size) {
            UNROLLED for (size_t i = 0; i < format.stored_blocks; i++) {
                ahead = fetch(ahead, format);
                unpack(type, at, i, &out[vector][block + i]);
            }
        }
    }
}

__attribute__((noinline)) static void unpack_chunk(matmul_type type, stored_rows rows, const char *ahead, size_t blocks,
                                                   unpacked_block (*restrict out)[CHUNK_BLOCKS]) {
    UNROLLED for (matmul_type each = 0; each < MATMUL_TYPES; each++) {
        if (each == type)
            unpack_chunk_as(each, rows, ahead, blocks, out);
    }
}

static void multiply_many(const matmul_problem *problem, size_t first, size_t next, const matmul_block *rounded) {
    unpacked_block weights[VECTORS][CHUNK_BLOCKS];
    vec carried[SLAB_TOKENS * VECTORS];
    const weight_format *format = &formats[problem->type];
    size_t blocks = problem->inputs / MATMUL_BLOCK, stride = problem->weight_stride;
    size_t chunk_size = CHUNK_BLOCKS / format->stored_blocks * format->stored_size;
    for (size_t token = 0; token < problem->tokens; token += SLAB_TOKENS) {
        for (size_t block = 0, offset = 0; block < blocks; block += CHUNK_BLOCKS, offset += chunk_size) {
            bool last = block + CHUNK_BLOCKS >= blocks;
            chunk work = {.weights = weights,
                          .rounded = rounded + block * problem->tokens + token,
                          .block_stride = problem->tokens,
                          .blocks = smaller(CHUNK_BLOCKS, blocks - block),
                          .tokens = smaller(SLAB_TOKENS, problem->tokens - token),
                          .from = block ? carried : NULL,
                          .to = last ? problem->output + token * problem->outputs + first : (float *)carried,
                          .to_stride = last ? problem->outputs : MATMUL_COLUMNS};
            unpack_chunk(problem->type, (stored_rows){problem->weights + first * stride + offset, stride},
                         problem->weights + next * stride + offset * MATMUL_COLUMNS, work.blocks, weights);
            multiply_chunk(&work, format);
        }
    }
}

/* With few tokens, weights go from memory to the products without being stored. Takes LANES outputs. */
INLINE void stream_rows(matmul_type type, size_t tokens, const matmul_problem *problem, size_t first, size_t next,
                        const matmul_block *rounded) {
    const weight_format format = formats[type];
    stored_rows rows = {problem->weights + first * problem->weight_stride, problem->weight_stride};
    const char *ahead = problem->weights + next * problem->weight_stride;
    size_t blocks = problem->inputs / MATMUL_BLOCK;
    vec totals[FEW_TOKENS][TILE_VECTORS] = {0};
    for (size_t block = 0; block < blocks; block += format.stored_blocks, rows.first += format.stored_size) {
        UNROLLED for (size_t i = 0; i < format.stored_blocks; i++) {
            unpacked_block weights;
            ahead = fetch(ahead, format);
            unpack(type, rows, i, &weights);
            add_block(totals, (tile){&weights, rounded + (block + i) * tokens, tokens, 1}, format.parts,
                      format.has_offset);
        }
    }
    UNROLLED for (size_t token = 0; token < tokens; token++) {
        *(unaligned_vec *)(problem->output + token * problem->outputs + first) = totals[token][0];
    }
}

static void multiply_few(const matmul_problem *problem, size_t first, size_t next, const matmul_block *rounded) {
    UNROLLED for (matmul_type type = 0; type < MATMUL_TYPES; type++) {
        UNROLLED for (size_t tokens = 1; tokens <= FEW_TOKENS; tokens++) {
            if (type == problem->type && tokens == problem->tokens)
                stream_rows(type, tokens, problem, first, next, rounded);
        }
    }
}

static void multiply(const matmul_problem *problem, size_t first, size_t next, const matmul_block *rounded) {
    if (problem->tokens > FEW_TOKENS) {
        multiply_many(problem, first, next, rounded);
        return;
    }
    for (size_t column = 0; column < MATMUL_COLUMNS; column += LANES)
        multiply_few(problem, first + column, column + LANES < MATMUL_COLUMNS ? first + column + LANES : next, rounded);
}

const matmul_variant VARIANT = {VARIANT_NAME "-" MATMUL_ARITHMETIC_VERSION, round_token, multiply};
