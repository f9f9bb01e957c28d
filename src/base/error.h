/* Failures travel as a status plus a hearth_error, which may be NULL. A message names the cause, then the cure. */
#pragma once

#include "hearth.h"

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

void error_set(hearth_error *error, hearth_status status, uint64_t needed, uint64_t available, const char *format, ...)
    PRINTF_LIKE(5);
/* Ends the message with the system's words for a libuv error code, and picks the status that fits. */
hearth_status error_set_system(hearth_error *error, int uv_code, const char *format, ...) PRINTF_LIKE(3);
/* Puts "CONTEXT: " before the message. */
void error_prefix(hearth_error *error, const char *format, ...) PRINTF_LIKE(2);
/* HEARTH_ENGINE_FAILED for a name that hearth_status_name never gives. */
hearth_status status_from_name(const char *name);

/* Macros, so that the analyser sees that a failure is never HEARTH_OK. */
static inline hearth_status failure(hearth_status status) { return status == HEARTH_OK ? HEARTH_IO : status; }
#define FAIL(error, status, ...) (error_set(error, status, 0, 0, __VA_ARGS__), failure(status))
#define FAIL_COUNTS(error, status, needed, available, ...)                                                             \
    (error_set(error, status, needed, available, __VA_ARGS__), failure(status))
#define FAIL_SYSTEM(error, uv_code, ...) failure(error_set_system(error, uv_code, __VA_ARGS__))

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        hearth_status tried_ = (call);                                                                                 \
        if (tried_ != HEARTH_OK)                                                                                       \
            return tried_;                                                                                             \
    } while (0)
