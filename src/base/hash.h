/* XXH3, for keys and checksums. It is no defence against forgery: downloads are checked with SHA-256. */
#pragma once

#include "base/text.h"

typedef struct digest {
    uint64_t low, high;
} digest;

digest digest_of(const void *data, size_t size);
/* A digest of both `before` and the data. */
digest digest_chain(digest before, const void *data, size_t size);
hearth_status digest_of_file(const char *path, digest *out, hearth_error *error);
static inline bool digest_equals(digest a, digest b) { return a.low == b.low && a.high == b.high; }
/* 32 hexadecimal digits. */
short_text digest_text(digest value);

/* The next number of a seeded sequence (SplitMix64), the same on every machine. */
uint64_t random_next(uint64_t *state);
