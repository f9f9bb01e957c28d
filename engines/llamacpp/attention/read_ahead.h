#pragma once

#include "vector.h"

/* Fetches the next tile a position at a time, spread over the work on this one: a burst would stall the core. */
typedef struct {
    const char *next[2]; /* keys, values */
    size_t stride[2], span[2];
    size_t positions_left, work_per_position, work_done;
} read_ahead;

/* What converting a vector costs, in the unit of read_ahead's work: one dot_add. */
enum { CONVERSION_WORK = 4 };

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
