#include "base/text.h"

#include <stdio.h>
#include <strings.h>

bool text_starts_with(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

bool text_ends_with(const char *text, const char *suffix) {
    size_t size = strlen(text);
    size_t suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

bool text_is_among(const char *word, size_t size, const char *words) {
    for (const char *at = words; *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        if (length == size && strncasecmp(at, word, size) == 0)
            return true;
        at += length;
    }
    return false;
}

const char *text_find(const char *text, size_t size, const char *needle, size_t needle_size) {
    if (needle_size == 0)
        return text;
    for (size_t at = 0; at + needle_size <= size; at++) {
        const char *first = memchr(text + at, needle[0], size - needle_size - at + 1);
        if (!first || memcmp(first, needle, needle_size) == 0)
            return first;
        at = (size_t)(first - text);
    }
    return NULL;
}

short_text size_text(uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    short_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit && value < 100 ? 1 : 0, value, units[unit]);
    return out;
}

short_text duration_text(double milliseconds) {
    short_text out;
    int seconds = (int)MIN(milliseconds / 1000, 1e9);
    if (seconds == 0)
        snprintf(out.text, sizeof out.text, "%.0f ms", milliseconds);
    else if (seconds < 60)
        snprintf(out.text, sizeof out.text, "%.1f s", milliseconds / 1000);
    else
        snprintf(out.text, sizeof out.text, "%d min %d s", seconds / 60, seconds % 60);
    return out;
}
