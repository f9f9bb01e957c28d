#include "workspace/utf16.h"

#include <string.h>
#include <uv.h>

utf16_order utf16_order_of(const char *data, size_t size) {
    if (size >= 2 && memcmp(data, "\xFF\xFE", 2) == 0)
        return UTF16_LITTLE;
    return size >= 2 && memcmp(data, "\xFE\xFF", 2) == 0 ? UTF16_BIG : NOT_UTF16;
}

void utf16_decode(const char *data, size_t size, buffer *text) {
    const unsigned char *bytes = (const unsigned char *)data;
    size_t count = size / 2;
    size_t high = utf16_order_of(data, size) == UTF16_LITTLE;
    uint16_t *units = xcalloc(count, sizeof *units);
    for (size_t i = 0; i < count; i++)
        units[i] = (uint16_t)(bytes[2 * i + high] << 8 | bytes[2 * i + 1 - high]);
    size_t length = uv_utf16_length_as_wtf8(units, (ssize_t)count);
    char *room = buffer_reserve(text, length + 1);
    uv_utf16_to_wtf8(units, (ssize_t)count, &room, &length);
    buffer_resize(text, text->size + length);
    free(units);
}

void utf16_encode(const buffer *text, utf16_order order, buffer *content) {
    size_t count = (size_t)uv_wtf8_length_as_utf16(buffer_text(text));
    uint16_t *units = xcalloc(count, sizeof *units);
    uv_wtf8_to_utf16(buffer_text(text), units, count);
    for (size_t i = 0; i + 1 < count; i++) {
        buffer_putc(content, (char)(order == UTF16_BIG ? units[i] >> 8 : units[i]));
        buffer_putc(content, (char)(order == UTF16_BIG ? units[i] : units[i] >> 8));
    }
    free(units);
}
