/* Text as search sees it. An identifier yields its words, each pair of neighbouring words, and itself; each is
 * lower-cased, stemmed and hashed, so that parseHeaders, parse_header and "parse header" meet. */
#pragma once

#include "base/memory.h"

enum {
    TERM_WORD = 1,  /* a single word */
    TERM_WHOLE = 2, /* a whole identifier */
};
typedef void (*term_fn)(uint32_t hash, unsigned kind, const char *text, size_t size, void *context);
void terms_each(const char *text, size_t size, term_fn take, void *context);
/* The term for the text's letters and digits as one identifier. */
uint32_t term_of(const char *text, size_t size);

typedef struct __attribute__((packed)) term {
    uint32_t hash;
    uint8_t uses;
    uint8_t in_names : 5;   /* how often it is part of a name that the text defines */
    uint8_t is_used : 1;    /* as a whole identifier */
    uint8_t is_defined : 1; /* likewise */
    uint8_t is_word : 1;
} term;

/* Sorted by hash. */
typedef struct term_vector {
    term *items;
    uint32_t count;
    uint32_t words; /* the text's length */
} term_vector;

/* `names` is what the text defines, separated by anything that is not a letter. */
term_vector terms_count(const char *text, size_t size, const char *names, size_t names_size);

/* Hashes are spread evenly, so a term's place can be guessed to within a few steps. */
static inline const term *terms_find(const term_vector *terms, uint32_t hash) {
    if (terms->count == 0)
        return NULL;
    size_t at = (size_t)(((uint64_t)hash * terms->count) >> 32);
    while (at > 0 && terms->items[at].hash > hash)
        at--;
    while (at + 1 < terms->count && terms->items[at].hash < hash)
        at++;
    return terms->items[at].hash == hash ? &terms->items[at] : NULL;
}
