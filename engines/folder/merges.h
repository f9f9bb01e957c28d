/* Byte-pair encoding proper: joins neighbouring tokens, the pair with the lowest rank first. */
#pragma once

#include "base/json.h"

typedef struct merge {
    hearth_token left, right, joined;
    uint32_t rank; /* 0 marks a free slot */
} merge;

typedef struct merge_candidate {
    uint32_t rank, at;
} merge_candidate;

typedef struct merge_link {
    uint32_t before, after;
} merge_link;

typedef struct merge_table {
    merge *slots;
    size_t mask;
    LIST(merge_candidate) heap;
    LIST(merge_link) links;
} merge_table;

/* `pieces` maps spellings to ids; `merges` lists "left right" or ["left", "right"]. False if they do not agree. */
bool merges_read(merge_table *table, const json_t *pieces, const json_t *merges);
void merges_free(merge_table *table);
/* Merges the tokens in place, and returns how many are left. */
size_t merges_apply(merge_table *table, hearth_token *tokens, size_t count);
/* HEARTH_NO_TOKEN for a spelling that `pieces` lacks. */
hearth_token piece_id(const json_t *pieces, const char *spelling, size_t size);
