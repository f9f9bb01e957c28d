#pragma once

#include <stdint.h>
#include <uv.h>

/* Milliseconds since some fixed moment; it never goes back. */
static inline double clock_ms(void) { return (double)uv_hrtime() / 1e6; }

static inline int64_t clock_unix_ms(void) {
    uv_timespec64_t now = {0};
    uv_clock_gettime(UV_CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
