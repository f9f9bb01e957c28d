/* The parts of the best files that bear on a query. */
#pragma once

#include "workspace/search/rank.h"

#define EXCERPT_FILES 8

typedef struct excerpt {
    size_t rank; /* of its file */
    size_t first_line, last_line;
    size_t key_line; /* the one that matches best */
    double score;
} excerpt;

typedef struct excerpts {
    source sources[EXCERPT_FILES]; /* by rank */
    LIST(excerpt) found;           /* best first; those of one file do not overlap */
} excerpts;

void excerpts_find(const workspace_index *index, const search_query *query, const ranking *ranked, excerpts *out);
void excerpts_free(excerpts *all);
