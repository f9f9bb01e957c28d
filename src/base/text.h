#pragma once

#include "base/buffer.h"

#include <string.h>

/* NULL equals only NULL. */
static inline bool text_equals(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Whether the `size` bytes are one of the `words`, which spaces separate. Case is of no account. */
bool text_is_among(const char *word, size_t size, const char *words);
/* The first place where `needle` stands in the `size` bytes, or NULL. */
const char *text_find(const char *text, size_t size, const char *needle, size_t needle_size);

/* Returned by value, so that it can stand in an argument list: size_text(n).text is "1.5 GiB". */
typedef struct short_text {
    char text[40];
} short_text;
short_text size_text(uint64_t bytes);
/* "340 ms", "12.3 s" or "4 min 10 s". */
short_text duration_text(double milliseconds);
