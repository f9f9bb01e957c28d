/* What one line of a compiler's or a test runner's output says. */
#pragma once

#include "base/memory.h"

typedef enum gravity {
    LINE_NOISE, /* a blank or a rule, a test that passed, or a frame in a library */
    LINE_PLAIN,
    LINE_HINT,
    LINE_ERROR,
    LINE_FAILURE,
} gravity;

typedef struct log_line {
    uint8_t gravity;
    bool points_at_code; /* it names a file and a line, or marks a line of a listing */
} log_line;

log_line log_line_read(const char *line, size_t size);
