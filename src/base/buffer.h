/* Growing bytes, always followed by a NUL once anything was added. Start one zeroed. */
#pragma once

#include "base/memory.h"

#include <stdarg.h>

typedef struct buffer {
    char *data;
    size_t size, capacity;
} buffer;

void buffer_append(buffer *out, const void *data, size_t size);
void buffer_puts(buffer *out, const char *text);
void buffer_putc(buffer *out, char byte);
void buffer_format(buffer *out, const char *format, ...) PRINTF_LIKE(2);
void buffer_vformat(buffer *out, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));
/* Room for `extra` more bytes, at the returned place. After filling some, call buffer_resize. */
NEVER_NULL char *buffer_reserve(buffer *out, size_t extra);
void buffer_resize(buffer *out, size_t size);
void buffer_drop_front(buffer *out, size_t size);
/* "" when it is empty. */
NEVER_NULL const char *buffer_text(const buffer *in);
/* Hands the text over and leaves the buffer empty. */
NEVER_NULL char *buffer_take(buffer *in);
void buffer_free(buffer *in);
