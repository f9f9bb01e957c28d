/* A file as prompts and the index see it: UTF-8 with \n, no byte order mark and no secrets. All text from a workspace
 * comes through here. */
#pragma once

#include "base/hash.h"
#include "workspace/rules.h"

#define SOURCE_LIMIT MIB
#define SOURCE_PINNED_LIMIT (16 * MIB)

typedef struct source {
    buffer text;
    digest version; /* the start of the id that git gives this text */
    LIST(size_t) line_starts;
} source;

/* Follows no link on the way from the root. Free `out` whatever the result. */
exclusion source_read(const char *root, const char *name, uint64_t limit, bool keep_secrets, source *out);
exclusion source_from_bytes(const char *data, size_t size, bool keep_secrets, source *out);
void source_free(source *file);

/* Lines count from 1. */
size_t source_line_count(source *file);
/* Lines `first` to `last`, which must exist. */
const char *source_lines(source *file, size_t first, size_t last, size_t *size);
/* Of a line that exists: how many spaces and tabs it starts with, and what follows them. */
size_t source_indent(source *file, size_t line);
const char *source_code(source *file, size_t line);
bool source_is_blank(source *file, size_t line);
