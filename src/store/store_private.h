#pragma once

#include "store/index.h"

#include <uv.h>

struct store {
    store_options options;

    uv_mutex_t reading; /* guards `reader` */
    span_index reader;  /* zeroed when there is no disk to use */

    uv_mutex_t lock; /* guards the rest */
    uv_cond_t changed;
    LIST(span *) spans; /* oldest first */
    uint64_t memory_bytes, written_bytes;
    bool has_writer, closing;
    uv_thread_t writer;
    hearth_error last_failure;
};

/* Drops one holder, under the lock. */
void span_release(store *cache, span *held);
