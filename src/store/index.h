/* The spans on disk: a file each, and a row each in one SQLite index for all models.
 *
 * Files are made and removed only under the index's write lock, so the disk budget holds between processes too.
 * A crash can leave a file without a row, which the next sweep removes, or a row without a file, which is a miss. */
#pragma once

#include "base/database.h"
#include "store/store.h"

/* The state of tokens [from, to), or with no data a note that the tokens were used. */
typedef struct span {
    hearth_token *tokens; /* all `to` of them */
    size_t from, to;
    hearth_meaning meaning;
    char *owner;
    void *data;
    size_t size;
    bool queued;      /* for the writer */
    unsigned holders; /* the store's list, and each chain */
} span;

typedef struct span_index {
    sqlite3 *database;
    char *folder;
} span_index;

/* Closes it first; start it zeroed. */
hearth_status index_open(span_index *index, hearth_error *error);
/* False also when the file was removed under it, as by a user who clears the cache. */
bool index_is_open(const span_index *index);
void index_close(span_index *index);
/* Closes and removes a damaged index. Its spans are strays to the next one. */
hearth_status index_discard(span_index *index, hearth_error *error);

char *span_path(digest key, size_t from);
digest span_key(const store_options *options, const hearth_token *tokens, size_t to);
/* How much of a span that ends at `to` is of use, when the first `shared` tokens are as wanted. */
size_t span_usable(const store_options *options, size_t shared, size_t to);

/* lookup.c */
hearth_status index_match(span_index *index, const store_options *options, const hearth_token *tokens, size_t count,
                          store_chain *chain, hearth_error *error);
void index_explain_miss(span_index *index, const store_options *options, const hearth_token *tokens, size_t count,
                        buffer *reason);
uint64_t index_bytes(span_index *index);

/* update.c */
/* HEARTH_MISMATCH when the state before the span is not on disk, HEARTH_TOO_LARGE when the budget has no room. */
hearth_status index_write(span_index *index, const store_options *options, const span *added, hearth_error *error);
hearth_status index_touch(span_index *index, const store_options *options, const span *used, hearth_error *error);
/* Also removes the spans that build on it. */
hearth_status index_remove(span_index *index, int64_t id, hearth_error *error);
/* Removes the spans that only this owner has used in full. */
hearth_status index_forget(span_index *index, const char *owner, hearth_error *error);
/* Removes what a crash left behind, and what a smaller budget has no room for. */
hearth_status index_sweep(span_index *index, const store_options *options, hearth_error *error);
