#pragma once

#include "base/buffer.h"

/* The length of the valid character at `text`, or 0. `code`, if not NULL, gets its code point. */
size_t utf8_decode(const char *text, size_t size, uint32_t *code);
/* How many leading bytes are valid. */
size_t utf8_valid_size(const char *text, size_t size);
/* `size`, less a last character that is still incomplete. */
size_t utf8_whole_size(const char *text, size_t size);
/* 3 if the text starts with a byte order mark, else 0. */
size_t utf8_bom_size(const char *text, size_t size);
/* Appends the text with U+FFFD for each invalid byte. */
void utf8_append_valid(buffer *out, const char *text, size_t size);
/* The same, and spells control characters other than tab and newline as \xNN, so that a terminal obeys none. */
void utf8_append_printable(buffer *out, const char *text, size_t size);
