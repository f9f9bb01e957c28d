#include "base/hash.h"

#include "base/file.h"

#include <inttypes.h>
#include <stdio.h>
/* Inlined, it is several times faster than distributions' builds, and one library less to load. */
#define XXH_INLINE_ALL
#include <xxhash.h>

digest digest_of(const void *data, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(data, size);
    return (digest){hash.low64, hash.high64};
}

digest digest_chain(digest before, const void *data, size_t size) {
    digest both[] = {before, digest_of(data, size)};
    return digest_of(both, sizeof both);
}

static hearth_status chain_block(const char *data, size_t size, void *context, hearth_error *error) {
    (void)error;
    digest *so_far = context;
    *so_far = digest_chain(*so_far, data, size);
    return HEARTH_OK;
}

hearth_status digest_of_file(const char *path, digest *out, hearth_error *error) {
    *out = (digest){0};
    return file_read_blocks(path, chain_block, out, error);
}

short_text digest_text(digest value) {
    short_text out;
    snprintf(out.text, sizeof out.text, "%016" PRIx64 "%016" PRIx64, value.high, value.low);
    return out;
}

uint64_t random_next(uint64_t *state) {
    uint64_t value = *state += 0x9E3779B97F4A7C15U;
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9U;
    value = (value ^ value >> 27) * 0x94D049BB133111EBU;
    return value ^ value >> 31;
}
