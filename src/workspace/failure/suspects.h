/* Suspicion starts at the lines, names and messages in a failure's report, and spreads along calls. */
#pragma once

#include "workspace/failure/definitions.h"

typedef struct suspect {
    double suspicion;
    double fresh, arriving;   /* what it has yet to pass on, and what comes in this round */
    const definition *caller; /* the one that gave it most */
    double from_caller;
    size_t key_line; /* named in the report, or behind its message; 0 for none */
    bool reports;    /* it holds the message, or calls what does */
} suspect;

typedef struct suspects {
    const char *report;
    const ranking *ranked;
    source *sources;              /* by rank */
    const definition *named_test; /* the first in the report, or NULL */
    definitions known;
    suspect *of;                 /* one for each definition */
    double priors[RANKED_FILES]; /* how well each file matches, from 0 to 1 */
} suspects;

/* Reads the files that it needs into `sources`. */
void suspects_start(const workspace_index *index, const char *report, const ranking *ranked, source *sources,
                    suspects *out);
/* The names on a line of a file. `own` is the function that it stands in, or NULL. */
void suspects_add_line(suspects *all, size_t rank, const definition *own, size_t line, double weight);
/* The names and messages in the report. */
void suspects_add_report(suspects *all);
/* On to what the suspects call. */
void suspects_spread(suspects *all);
void suspects_free(suspects *all);

static inline bool suspects_is_test(const suspects *all, size_t rank) {
    return all->ranked->items[rank].file->role == ROLE_TEST;
}
