#include "base/utf8.h"

#include <string.h>

static const char replacement[] = "\xEF\xBF\xBD";

static size_t size_from_lead(unsigned char lead) {
    if (lead < 0x80)
        return 1;
    if (lead < 0xC2 || lead > 0xF4)
        return 0;
    return 2 + (size_t)(lead >= 0xE0) + (size_t)(lead >= 0xF0);
}

static bool continues(char byte) { return ((unsigned char)byte & 0xC0) == 0x80; }

size_t utf8_decode(const char *text, size_t size, uint32_t *code) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = size ? size_from_lead((unsigned char)text[0]) : 0;
    if (length == 0 || length > size)
        return 0;
    uint32_t value = (unsigned char)text[0] & (length == 1 ? 0x7FU : 0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!continues(text[i]))
            return 0;
        value = value << 6 | ((unsigned char)text[i] & 0x3FU);
    }
    if (value < smallest[length] || value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF))
        return 0;
    if (code)
        *code = value;
    return length;
}

size_t utf8_valid_size(const char *text, size_t size) {
    size_t at = 0;
    while (at < size) {
        size_t length = (unsigned char)text[at] < 0x80 ? 1 : utf8_decode(text + at, size - at, NULL);
        if (length == 0)
            break;
        at += length;
    }
    return at;
}

size_t utf8_whole_size(const char *text, size_t size) {
    for (size_t back = 1; back <= 3 && back <= size; back++)
        if (!continues(text[size - back]))
            return size_from_lead((unsigned char)text[size - back]) > back ? size - back : size;
    return size;
}

size_t utf8_bom_size(const char *text, size_t size) {
    return size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

void utf8_append_valid(buffer *out, const char *text, size_t size) {
    for (size_t at = 0; at < size; at++) {
        size_t valid = utf8_valid_size(text + at, size - at);
        buffer_append(out, text + at, valid);
        at += valid;
        if (at < size)
            buffer_puts(out, replacement);
    }
}

void utf8_append_printable(buffer *out, const char *text, size_t size) {
    for (size_t at = 0; at < size;) {
        uint32_t code = 0;
        size_t length = utf8_decode(text + at, size - at, &code);
        if (length == 0)
            buffer_puts(out, replacement);
        else if ((code < 0x20 && code != '\n' && code != '\t') || (code >= 0x7F && code < 0xA0))
            buffer_format(out, "\\x%02x", (unsigned)code);
        else
            buffer_append(out, text + at, length);
        at += MAX(length, 1);
    }
}
