/* What to search for: the terms of a question and its log, and the places that they name. */
#pragma once

#include "workspace/index/index.h"

/* So that a set of terms is one word of bits. */
#define QUERY_MAX_TERMS 64

typedef struct query_term {
    uint32_t hash;
    double weight;
    bool is_word;       /* and not several joined */
    bool is_identifier; /* written as code, so its definition is wanted */
    char text[48];
} query_term;

typedef struct mention {
    const index_entry *file;
    size_t line; /* 0 for none */
    double weight;
} mention;

typedef struct search_query {
    query_term terms[QUERY_MAX_TERMS];
    size_t count;
    LIST(mention) mentions;
    entry_list withheld; /* named, but left out by a rule */
} search_query;

/* Add texts in order of importance: terms past the limit are dropped. */
void query_add_text(search_query *query, const char *text, size_t size, double weight);
/* Finds paths, as people, compilers and stack traces write them. The identifiers on a line that is named join the
 * terms, which leads from a failing test to the code that it calls. */
void query_add_places(search_query *query, const workspace_index *index, const char *text, double weight);
void query_free(search_query *query);
