/* Text as lines that point into it. */
#pragma once

#include "base/text.h"

typedef struct text_line {
    const char *text;
    size_t size;     /* without the line end */
    size_t end_size; /* 2 for CRLF, 1 for LF or CR, 0 for a last line without one */
} text_line;

/* Free `items`. */
typedef LIST(text_line) line_list;
line_list lines_of(const char *text, size_t size);

/* The spaces and tabs that it starts with. */
size_t line_indent(text_line line);
text_line line_without_trailing_space(text_line line);
text_line line_trimmed(text_line line);
static inline bool line_is_blank(text_line line) { return line_indent(line) == line.size; }
static inline bool line_equals(text_line a, text_line b) {
    return a.size == b.size && memcmp(a.text, b.text, a.size) == 0;
}
static inline bool buffer_equals(const buffer *a, const buffer *b) {
    return a->size == b->size && memcmp(buffer_text(a), buffer_text(b), a->size) == 0;
}
