#include "base/buffer.h"

#include <stdio.h>
#include <string.h>

char *buffer_reserve(buffer *out, size_t extra) {
    out->data = list_grown(out->data, &out->capacity, out->size + extra + 1, 1);
    out->data[out->size] = '\0';
    return out->data + out->size;
}

void buffer_resize(buffer *out, size_t size) {
    out->size = size;
    buffer_reserve(out, 0);
}

void buffer_append(buffer *out, const void *data, size_t size) {
    char *end = buffer_reserve(out, size);
    if (size)
        memcpy(end, data, size);
    end[size] = '\0';
    out->size += size;
}

void buffer_puts(buffer *out, const char *text) { buffer_append(out, text, strlen(text)); }

void buffer_putc(buffer *out, char byte) { buffer_append(out, &byte, 1); }

void buffer_vformat(buffer *out, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (size <= 0)
        return;
    vsnprintf(buffer_reserve(out, (size_t)size), (size_t)size + 1, format, arguments);
    out->size += (size_t)size;
}

void buffer_format(buffer *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(out, format, arguments);
    va_end(arguments);
}

void buffer_drop_front(buffer *out, size_t size) {
    if (size == 0)
        return;
    memmove(out->data, out->data + size, out->size - size);
    buffer_resize(out, out->size - size);
}

const char *buffer_text(const buffer *in) { return in->data ? in->data : ""; }

char *buffer_take(buffer *in) {
    buffer_reserve(in, 0);
    char *text = in->data;
    *in = (buffer){0};
    return text;
}

void buffer_free(buffer *in) {
    free(in->data);
    *in = (buffer){0};
}
