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
    uint64_t filter[4]; /* a bit for the last byte of each term's hash */
    bool is_about_failure;
    LIST(mention) mentions;
    entry_list withheld; /* named, but left out by a rule */
} search_query;

bool is_identifier_byte(char byte);

/* With is_about_failure set first, words such as "test", "error" and "fix" are no terms.
 * Add texts in order of importance: terms past the limit are dropped. */
void query_add_text(search_query *query, const char *text, size_t size, double weight);
/* Finds paths, as people, compilers and stack traces write them. The identifiers on a line that is named join the
 * terms, which leads from a failing test to the code that it calls. */
void query_add_places(search_query *query, const workspace_index *index, const char *text, double weight);
/* The set of its terms that the text has. */
uint64_t query_terms_in(const search_query *query, const char *text, size_t size);
void query_free(search_query *query);
