/* The evidence that a file is what a query is after. rank.c weighs it. */
#pragma once

#include "workspace/search/query.h"

typedef enum signal_kind {
    SIGNAL_TEXT,       /* BM25 over its words */
    SIGNAL_PHRASES,    /* and over joined words */
    SIGNAL_COVERAGE,   /* the share of the query that it has at all */
    SIGNAL_NAMES,      /* BM25 over the names that it defines */
    SIGNAL_DEFINES,    /* it defines an identifier of the query */
    SIGNAL_USES,       /* or has one */
    SIGNAL_FILE_NAME,  /* its name has words of the query */
    SIGNAL_WHOLE_NAME, /* its name is one of them */
    SIGNAL_FOLDER,
    SIGNAL_MENTIONED,
    SIGNAL_MODIFIED,
    SIGNAL_COMMITS, /* commits with a subject like the query changed it */
    SIGNAL_RECENCY, /* how often and how lately commits changed it */
    SIGNAL_TEST,
    SIGNAL_DOCUMENT,
    SIGNAL_OTHER,
    SIGNAL_FOREIGN,
    SIGNAL_PARTNER, /* its test, or the file that it tests, matches */
    SIGNAL_COUNT
} signal_kind;

typedef struct file_signals {
    float of[SIGNAL_COUNT];
    uint64_t terms, defined; /* which of the query's it has, and which identifiers it defines */
} file_signals;

/* One for each of the index's files. `worth` gets each term's weight times its rarity. */
NEVER_NULL file_signals *signals_gather(const workspace_index *index, const search_query *query, double *worth);
