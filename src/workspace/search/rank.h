#pragma once

#include "workspace/search/signals.h"

#define RANKED_FILES 50

typedef struct ranked_file {
    const index_entry *file;
    double score; /* one more is e times as likely to be the file wanted */
    file_signals signals;
} ranked_file;

typedef struct ranking {
    ranked_file items[RANKED_FILES]; /* best first */
    size_t count;
    double worth[QUERY_MAX_TERMS];
} ranking;

void rank_files(const workspace_index *index, const search_query *query, ranking *out);
/* As if nothing had named the file. */
double rank_unnamed_score(const ranked_file *ranked);
/* Whether anything but the file's role and past speaks for it. */
bool rank_has_evidence(const ranked_file *ranked);
/* Such as "defines parse_header; has the words parse, header". */
NEVER_NULL char *rank_reason(const ranked_file *ranked, const search_query *query);
