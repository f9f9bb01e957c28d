/* What files define, found by Universal Ctags. */
#pragma once

#include "workspace/source.h"

typedef struct symbol_job {
    const char *extension; /* from code_extension; NULL gives no symbols */
    const buffer *text;
    buffer table; /* a line for each symbol, in the file's order: "FIRST LAST NAME" */
} symbol_job;

/* One run of ctags for all. A text on which it crashes or hangs gets no symbols. */
hearth_status symbols_extract(symbol_job *jobs, size_t count, hearth_error *error);

typedef struct symbol {
    size_t first_line, last_line; /* the last is 0 where unknown */
    const char *name;             /* not terminated */
    size_t name_size;
} symbol;

/* Reads the next line of a table and moves past it. */
bool symbols_next(const char **table, symbol *next);
