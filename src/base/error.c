#include "base/error.h"

#include "base/memory.h"
#include "base/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

static const char *const status_names[] = {
    [HEARTH_OK] = "ok",
    [HEARTH_INVALID] = "invalid_input",
    [HEARTH_NOT_FOUND] = "not_found",
    [HEARTH_UNSUPPORTED] = "unsupported",
    [HEARTH_BAD_MODEL] = "bad_model",
    [HEARTH_CONTEXT_EXCEEDED] = "context_length_exceeded",
    [HEARTH_TOO_LARGE] = "too_large",
    [HEARTH_NO_MEMORY] = "out_of_memory",
    [HEARTH_DISK_FULL] = "disk_full",
    [HEARTH_IO] = "io_error",
    [HEARTH_NETWORK] = "network_error",
    [HEARTH_DENIED] = "denied",
    [HEARTH_BUSY] = "busy",
    [HEARTH_MISMATCH] = "mismatch",
    [HEARTH_CORRUPT] = "corrupt",
    [HEARTH_CANCELLED] = "cancelled",
    [HEARTH_ENGINE_FAILED] = "engine_failed",
    [HEARTH_SESSION_DEAD] = "session_dead",
};

const char *hearth_status_name(hearth_status status) {
    return (size_t)status < COUNT_OF(status_names) ? status_names[status] : "unknown";
}

hearth_status status_from_name(const char *name) {
    for (size_t i = 0; name && i < COUNT_OF(status_names); i++)
        if (strcmp(name, status_names[i]) == 0)
            return (hearth_status)i;
    return HEARTH_ENGINE_FAILED;
}

/* Writes the formatted text, then ": TAIL" if there is one. A message that is too long ends on a whole character. */
__attribute__((format(printf, 3, 0))) static void set_message(hearth_error *error, const char *tail, const char *format,
                                                              va_list arguments) {
    char message[sizeof error->message];
    vsnprintf(message, sizeof message, format, arguments);
    size_t size = strlen(message);
    if (tail)
        snprintf(message + size, sizeof message - size, ": %s", tail);
    size = utf8_whole_size(message, strlen(message));
    memcpy(error->message, message, size);
    error->message[size] = '\0';
}

void error_set(hearth_error *error, hearth_status status, uint64_t needed, uint64_t available, const char *format,
               ...) {
    if (!error)
        return;
    error->status = status;
    error->needed = needed;
    error->available = available;
    va_list arguments;
    va_start(arguments, format);
    set_message(error, NULL, format, arguments);
    va_end(arguments);
}

static hearth_status status_of_system(int uv_code) {
    switch (uv_code) {
    case UV_ENOENT:
    case UV_ENOTDIR:
        return HEARTH_NOT_FOUND;
    case UV_ENOSPC:
    case UV_EFBIG:
        return HEARTH_DISK_FULL;
    case UV_EACCES:
    case UV_EPERM:
    case UV_EROFS:
        return HEARTH_DENIED;
    case UV_ENOMEM:
        return HEARTH_NO_MEMORY;
    default:
        return HEARTH_IO;
    }
}

hearth_status error_set_system(hearth_error *error, int uv_code, const char *format, ...) {
    hearth_status status = status_of_system(uv_code);
    if (!error)
        return status;
    char reason[128];
    error->status = status;
    error->needed = error->available = 0;
    va_list arguments;
    va_start(arguments, format);
    set_message(error, uv_strerror_r(uv_code, reason, sizeof reason), format, arguments);
    va_end(arguments);
    return status;
}

void error_prefix(hearth_error *error, const char *format, ...) {
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    set_message(error, error->message, format, arguments);
    va_end(arguments);
}
