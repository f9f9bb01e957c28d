/* Turns each type of weights into one form: unsigned bytes with a scale, and for some types an offset. */
#pragma once

#include "vector.h"

enum {
    QUADS = MATMUL_BLOCK / 4,
    VECTORS = MATMUL_COLUMNS / LANES,
    SUPERBLOCK = 8, /* blocks that share a header in the K types */
};

/* A block's dot product is taken whole, or in two parts with a scale each: when its halves have their own scales, or
 * when the instruction set must multiply high and low nibbles apart. */
typedef enum { WHOLE, BY_HALVES, BY_NIBBLES } block_parts;

/* A weight is scale * (byte - zero) + offset. */
typedef struct {
    int zero;
    block_parts parts;
    bool has_offset;
    size_t stored_blocks, stored_size; /* so many blocks take so many bytes */
} weight_format;

static const weight_format formats[MATMUL_TYPES] = {
    [MATMUL_Q4_0] = {8, WHOLE, false, 1, 18},
    [MATMUL_Q4_1] = {8, WHOLE, true, 1, 20},
    [MATMUL_Q5_0] = {16, WHOLE, false, 1, 22},
    [MATMUL_Q5_1] = {16, WHOLE, true, 1, 24},
    [MATMUL_Q8_0] = {WHOLE_BYTES ? 128 : 8, WHOLE_BYTES ? WHOLE : BY_NIBBLES, false, 1, 34},
    [MATMUL_Q4_K] = {0, WHOLE, true, SUPERBLOCK, 144},
    [MATMUL_Q5_K] = {16, WHOLE, true, SUPERBLOCK, 176},
    [MATMUL_Q6_K] = {32, BY_HALVES, false, SUPERBLOCK, 210},
};

/* One block of LANES outputs. */
typedef struct {
    vec scales[2], offset;
    uvec quads[2 * QUADS];
} unpacked_block;

/* The same place in LANES rows of weights. */
typedef struct {
    const char *first;
    size_t stride;
} stored_rows;

#define EACH_BYTE(byte) (0x01010101u * (byte))

/* Sixteen bytes of each row, as four quads in that row's lane. */
INLINE void load_quads(stored_rows rows, size_t offset, uvec quads[4]) {
    uvec pieces[4];
    UNROLLED for (size_t i = 0; i < 4; i++) pieces[i] =
        load_pieces(rows.first + offset + i * rows.stride, 4 * rows.stride);
    uvec even_low = interleave_low(pieces[0], pieces[2]), odd_low = interleave_low(pieces[1], pieces[3]);
    uvec even_high = interleave_high(pieces[0], pieces[2]), odd_high = interleave_high(pieces[1], pieces[3]);
    quads[0] = interleave_low(even_low, odd_low);
    quads[1] = interleave_high(even_low, odd_low);
    quads[2] = interleave_low(even_high, odd_high);
    quads[3] = interleave_high(even_high, odd_high);
}

INLINE uvec nibbles(uvec quad, size_t which) { return quad >> 4 * which & EACH_BYTE(0x0f); }
INLINE uvec move_bit(uvec quad, size_t from, size_t to) {
    return from < to ? quad << (to - from) : quad >> (from - to);
}
INLINE vec byte_of(uvec quad, size_t which) { return to_floats((ivec)(quad >> 8 * which & 0xff)); }

/* Q4_0 to Q5_1: a scale, perhaps a minimum, perhaps 32 fifth bits, then bytes that hold inputs i and i + 16. */
INLINE void unpack_small(weight_format format, stored_rows rows, unpacked_block *out) {
    uvec header[4], packed[4];
    load_quads(rows, 0, header);
    load_quads(rows, format.stored_size - 16, packed);
    out->scales[0] = from_halves(header[0]);
    if (format.has_offset)
        out->offset = out->scales[0] * (float)format.zero + from_halves(header[0] >> 16);
    uvec fifth_bits = format.has_offset ? header[1] : header[0] >> 16 | header[1] << 16;
    UNROLLED for (size_t i = 0; i < QUADS; i++) {
        uvec quad = nibbles(packed[i % 4], i / 4);
        /* The multiplication moves each of four bits to the fifth bit of a byte. */
        out->quads[i] = format.zero == 16 ? quad | ((fifth_bits >> 4 * i & 0x0f) * 0x02040810 & EACH_BYTE(0x10)) : quad;
    }
}

/* A scale, then signed bytes. */
INLINE void unpack_q8_0(stored_rows rows, unpacked_block *out) {
    uvec header[4], bytes[QUADS];
    load_quads(rows, 0, header);
    vec scale = from_halves(header[0]);
    out->scales[0] = WHOLE_BYTES ? scale : scale * 16;
    out->scales[1] = scale;
    UNROLLED for (size_t i = 0; i < QUADS; i++) {
        if (i % 4 == 0)
            load_quads(rows, 2 + 4 * i, bytes + i);
        uvec quad = bytes[i] ^ EACH_BYTE(0x80);
        out->quads[i] = WHOLE_BYTES ? quad : nibbles(quad, 1);
        if (!WHOLE_BYTES)
            out->quads[QUADS + i] = nibbles(quad, 0);
    }
}

/* Q4_K and Q5_K: two f16 units; a scale and a minimum of 6 bits for each block; perhaps 32 bytes with a fifth bit for
 * each block; then 32 bytes for each two blocks. */
INLINE void unpack_k(weight_format format, stored_rows rows, size_t block, unpacked_block *out) {
    uvec header[4], fields[2];
    load_quads(rows, 0, header);
    UNROLLED for (size_t i = 0; i < 2; i++) {
        fields[i] = block < 4 ? header[1 + i] & EACH_BYTE(0x3f)
                              : nibbles(header[3], i) | (header[1 + i] >> 2 & EACH_BYTE(0x30));
    }
    out->scales[0] = from_halves(header[0]) * byte_of(fields[0], block % 4);
    vec minimum = from_halves(header[0] >> 16) * byte_of(fields[1], block % 4);
    out->offset = format.zero ? out->scales[0] * (float)format.zero - minimum : -minimum;
    UNROLLED for (size_t half = 0; half < 2; half++) {
        uvec fifth_bits[4], packed[4];
        load_quads(rows, 16 + 16 * half, fifth_bits);
        load_quads(rows, format.stored_size - 128 + block / 2 * 32 + 16 * half, packed);
        UNROLLED for (size_t i = 0; i < 4; i++) {
            uvec quad = nibbles(packed[i], block % 2), fifth = move_bit(fifth_bits[i], block, 4) & EACH_BYTE(0x10);
            out->quads[4 * half + i] = format.zero == 16 ? quad | fifth : quad;
        }
    }
}

/* For each four blocks, 64 bytes of nibbles; for each four, 32 bytes of bit pairs; 16 signed scales; their unit. */
INLINE void unpack_q6_k(stored_rows rows, size_t block, unpacked_block *out) {
    uvec scales[4], tail[4];
    load_quads(rows, 192, scales);
    load_quads(rows, 194, tail);
    size_t group = block / 4, member = block % 4;
    UNROLLED for (size_t half = 0; half < 2; half++) {
        ivec scale = (ivec)(scales[block / 2] << (24 - 8 * (block % 2 * 2 + half))) >> 24;
        out->scales[half] = from_halves(tail[3] >> 16) * to_floats(scale);
        uvec packed[4], pairs[4];
        load_quads(rows, 64 * group + member % 2 * 32 + 16 * half, packed);
        load_quads(rows, 128 + 32 * group + 16 * half, pairs);
        UNROLLED for (size_t i = 0; i < 4; i++) {
            out->quads[4 * half + i] =
                nibbles(packed[i], member / 2) | (move_bit(pairs[i], 2 * member, 4) & EACH_BYTE(0x30));
        }
    }
}

/* One of the type's `stored_blocks` blocks. In an unrolled loop over them, the compiler does what they share once. */
INLINE void unpack(matmul_type type, stored_rows rows, size_t block, unpacked_block *out) {
    if (type == MATMUL_Q8_0)
        unpack_q8_0(rows, out);
    else if (type == MATMUL_Q6_K)
        unpack_q6_k(rows, block, out);
    else if (formats[type].stored_blocks == SUPERBLOCK)
        unpack_k(formats[type], rows, block, out);
    else
        unpack_small(formats[type], rows, out);
}
