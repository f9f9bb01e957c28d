/* Model state outside a session: a tree of spans, each holding the state of a range of tokens.
 *
 * A span waits in memory until a background thread has written it; if that fails it stays in memory, within that
 * budget. Several threads and processes may use one store. A failure to read or write only ever causes a miss. */
#pragma once

#include "base/hash.h"
#include "base/json.h"

typedef struct store store;

typedef struct store_options {
    digest identity;
    const json_t *identity_parts; /* to name what differs after a miss */
    size_t grid;
    bool divisible;      /* state may be cut anywhere, so the front of a span is of use too */
    uint64_t disk_bytes; /* 0 keeps all in memory */
    uint64_t memory_bytes;
} store_options;

typedef struct store_link {
    size_t from, to;
    int64_t id;           /* in the index; 0 for a span in memory */
    digest key;           /* of the identity and of all tokens up to `to` */
    struct span *waiting; /* for a span in memory */
} store_link;

/* Loaded in order, each link replacing all past its `from`, the links give the state of `length` tokens. */
typedef struct store_chain {
    LIST(store_link) links;
    size_t length;
} store_chain;

store *store_open(const store_options *options);
/* Writes what is waiting first. */
void store_close(store *cache);
void store_flush(store *cache);

/* The longest stored prefix of the tokens, for a caller that already has the first `held`. */
store_chain store_match(store *cache, const hearth_token *tokens, size_t count, size_t held);
void store_release(store *cache, store_chain *chain);

/* `tokens` are the link's own. */
typedef hearth_status (*store_load_fn)(const store_link *link, const hearth_token *tokens, const void *data,
                                       size_t size, void *context, hearth_error *error);
/* Checks each link and passes it on, until one fails. A damaged one is HEARTH_CORRUPT, and is removed. */
hearth_status store_read(store *cache, const store_chain *chain, store_load_fn load, void *context,
                         hearth_error *error);

/* Where the next span of these tokens should start; `count` when all are stored. */
size_t store_next_start(store *cache, const hearth_token *tokens, size_t count);
/* Waits until `size` more bytes fit in the memory budget; false if they never can. */
bool store_make_room(store *cache, size_t size);
/* Takes over `data`, the state of tokens [from, to). `tokens` has all `to` of them. */
void store_put(store *cache, const hearth_token *tokens, size_t from, size_t to, hearth_meaning meaning,
               const char *owner, void *data, size_t size);
/* Queues the leading spans of the tokens again that could not be written: none after them can be until they are. */
void store_retry(store *cache, const hearth_token *tokens, size_t count, const char *owner);
/* Notes that the stored prefix of the tokens was used, and by whom. */
void store_touch(store *cache, const hearth_token *tokens, size_t count, const char *owner);

/* Flushes, then drops the owner's spans that stayed in memory. */
void store_forget(store *cache, const char *owner);

/* If the tokens' start is stored under another identity, says what differs, else nothing. */
void store_explain_miss(store *cache, const hearth_token *tokens, size_t count, buffer *reason);
/* Lists the keys whose values differ between two identities. */
void identity_differences(const json_t *ours, const json_t *theirs, buffer *out);
json_t *store_json(store *cache);
/* The bytes of state on disk, for all models; -1 if the index cannot be read. */
int64_t store_disk_bytes(void);
