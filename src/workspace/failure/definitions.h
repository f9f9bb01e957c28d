/* The functions and types of the best ranked files, with their extents and their names to look up. */
#pragma once

#include "base/json.h"
#include "workspace/search/rank.h"

typedef struct definition {
    size_t rank; /* of its file */
    size_t first_line, last_line;
    size_t text_first, text_last; /* a long documentation string inside it; 0 for none */
    const char *name;             /* not terminated */
    size_t name_size;
    bool is_container; /* such as a class; its members are definitions too */
    size_t namesake;   /* the next of that name, or NO_DEFINITION */
} definition;

/* Such as a getter, or a wrapper around the function that does the work. */
static inline bool definition_is_thin(const definition *own) {
    return own->last_line - MAX(own->first_line, own->text_last) <= 3;
}

#define NO_DEFINITION SIZE_MAX

typedef struct definitions {
    LIST(definition) all; /* by rank, then by line */
    string_list tables;
    json_t *by_name;
} definitions;

/* Reads the files of code and tests into `sources`, by rank. */
void definitions_read(const workspace_index *index, const ranking *ranked, source *sources, definitions *out);
size_t definitions_named(const definitions *known, const char *name, size_t size);
/* The innermost. */
size_t definitions_around(const definitions *known, size_t rank, size_t line);
void definitions_free(definitions *known);
