/* The parts of the best files that bear on a query. */
#pragma once

#include "workspace/search/rank.h"

typedef struct excerpt {
    size_t rank; /* of its file */
    size_t first_line, last_line;
    size_t key_line; /* the one that matches best */
    double score;
    char *reason;
    char *remark; /* for its heading; may be NULL */
} excerpt;

typedef struct excerpts {
    source sources[RANKED_FILES]; /* by rank; empty unless it was needed */
    LIST(excerpt) found;          /* best first; those of one file do not overlap */
} excerpts;

void excerpts_find(const workspace_index *index, const search_query *query, const ranking *ranked, excerpts *out);
void excerpts_sort(excerpts *all);
/* Of sorted ones. */
void excerpts_drop_below(excerpts *all, double score);
void excerpts_free(excerpts *all);
