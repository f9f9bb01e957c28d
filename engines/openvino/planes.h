/* A plane is one layer's keys or values in host memory, laid out [block][head][token in block][row].
 * The paged cache, a state tensor and a saved span are all planes; the last two have a single block. */
#pragma once

#include "shim.h"

typedef struct plane {
    char *data;
    size_t heads, block_tokens, row_size;
} plane;

/* The plane of a tensor with tokens on `token_axis`, and with blocks or a batch of one on any axis before the heads. */
plane plane_of(const shim_tensor *tensor, size_t token_axis);
static inline size_t plane_token_size(const plane *kv) { return kv->heads * kv->row_size; }
void plane_copy(const plane *target, size_t target_first, const plane *source, size_t source_first, size_t count);
