#include "planes.h"

#include "base/memory.h"

#include <string.h>

plane plane_of(const shim_tensor *tensor, size_t token_axis) {
    plane kv = {tensor->data, 1, tensor->shape[token_axis], tensor->element_size};
    for (size_t axis = 1; axis < token_axis; axis++)
        kv.heads *= tensor->shape[axis];
    for (size_t axis = token_axis + 1; axis < tensor->rank; axis++)
        kv.row_size *= tensor->shape[axis];
    return kv;
}

static char *row_at(const plane *kv, size_t head, size_t token) {
    size_t block = token / kv->block_tokens;
    return kv->data + ((block * kv->heads + head) * kv->block_tokens + token % kv->block_tokens) * kv->row_size;
}

static size_t left_in_block(const plane *kv, size_t token) { return kv->block_tokens - token % kv->block_tokens; }

void plane_copy(const plane *target, size_t target_first, const plane *source, size_t source_first, size_t count) {
    for (size_t done = 0, run; done < count; done += run) {
        size_t to = target_first + done, from = source_first + done;
        run = MIN(count - done, MIN(left_in_block(target, to), left_in_block(source, from)));
        for (size_t head = 0; head < source->heads; head++)
            memcpy(row_at(target, head, to), row_at(source, head, from), run * source->row_size);
    }
}
