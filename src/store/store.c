/* The spans in memory, and the thread that moves them to disk. */
#include "store/store_private.h"

/* This process's stores, so that forgetting an owner reaches what they have not written yet. */
static LIST(store *) open_stores;
static uv_mutex_t open_stores_lock;

static void init_open_stores(void) { uv_mutex_init(&open_stores_lock); }

static void lock_open_stores(void) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, init_open_stores);
    uv_mutex_lock(&open_stores_lock);
}

void span_release(store *cache, span *held) {
    if (--held->holders > 0)
        return;
    cache->memory_bytes -= held->size;
    free(held->tokens);
    free(held->owner);
    free(held->data);
    free(held);
    uv_cond_broadcast(&cache->changed);
}

static void drop(store *cache, span *dropped) {
    size_t kept = 0;
    for (size_t i = 0; i < cache->spans.count; i++)
        if (cache->spans.items[i] != dropped)
            cache->spans.items[kept++] = cache->spans.items[i];
    cache->spans.count = kept;
    span_release(cache, dropped);
}

static span *first_queued(const store *cache) {
    for (size_t i = 0; i < cache->spans.count; i++)
        if (cache->spans.items[i]->queued)
            return cache->spans.items[i];
    return NULL;
}

static hearth_status write_one(const store *cache, span_index *index, const span *next, hearth_error *error) {
    if (!index_is_open(index)) {
        TRY(index_open(index, error));
        TRY(index_sweep(index, &cache->options, error));
    }
    return next->data ? index_write(index, &cache->options, next, error)
                      : index_touch(index, &cache->options, next, error);
}

static void write_spans(void *data) {
    store *cache = data;
    span_index index = {0};
    uv_mutex_lock(&cache->lock);
    for (;;) {
        span *next = first_queued(cache);
        if (!next && cache->closing)
            break;
        if (!next) {
            uv_cond_wait(&cache->changed, &cache->lock);
            continue;
        }
        uv_mutex_unlock(&cache->lock);
        hearth_error error;
        hearth_status status = write_one(cache, &index, next, &error);
        if (status == HEARTH_CORRUPT && index_discard(&index, NULL) == HEARTH_OK)
            status = write_one(cache, &index, next, &error);
        /* The next write then starts from a sweep. */
        if (status != HEARTH_OK && status != HEARTH_TOO_LARGE && status != HEARTH_MISMATCH)
            index_close(&index);
        uv_mutex_lock(&cache->lock);
        next->queued = false;
        if (status == HEARTH_OK)
            cache->written_bytes += next->size;
        else if (status != HEARTH_MISMATCH || cache->last_failure.status == HEARTH_OK)
            cache->last_failure = error;
        if (status == HEARTH_OK || !next->data)
            drop(cache, next);
        uv_cond_broadcast(&cache->changed);
    }
    uv_mutex_unlock(&cache->lock);
    index_close(&index);
}

store *store_open(const store_options *options) {
    store *cache = xcalloc(1, sizeof *cache);
    cache->options = *options;
    uv_mutex_init(&cache->reading);
    uv_mutex_init(&cache->lock);
    uv_cond_init(&cache->changed);
    cache->has_writer = options->disk_bytes && uv_thread_create(&cache->writer, write_spans, cache) == 0;
    lock_open_stores();
    LIST_PUSH(&open_stores, cache);
    uv_mutex_unlock(&open_stores_lock);
    return cache;
}

void store_flush(store *cache) {
    uv_mutex_lock(&cache->lock);
    while (first_queued(cache))
        uv_cond_wait(&cache->changed, &cache->lock);
    uv_mutex_unlock(&cache->lock);
}

void store_close(store *cache) {
    if (!cache)
        return;
    uv_mutex_lock(&cache->lock);
    cache->closing = true;
    uv_cond_broadcast(&cache->changed);
    uv_mutex_unlock(&cache->lock);
    if (cache->has_writer)
        uv_thread_join(&cache->writer);
    lock_open_stores();
    for (size_t i = 0; i < open_stores.count; i++)
        if (open_stores.items[i] == cache)
            open_stores.items[i] = open_stores.items[--open_stores.count];
    uv_mutex_unlock(&open_stores_lock);
    for (size_t i = 0; i < cache->spans.count; i++)
        span_release(cache, cache->spans.items[i]);
    free((void *)cache->spans.items);
    index_close(&cache->reader);
    uv_cond_destroy(&cache->changed);
    uv_mutex_destroy(&cache->lock);
    uv_mutex_destroy(&cache->reading);
    free(cache);
}

static bool builds_on(const span *later, const span *earlier) {
    size_t common = MIN(later->from, earlier->to);
    return later->from > earlier->from && tokens_shared(later->tokens, earlier->tokens, common) == common;
}

/* The oldest of the spans that mean least, or the last that builds on it: a tail is of little use without its front. */
static span *least_needed(const store *cache) {
    span *least = NULL;
    for (size_t i = 0; i < cache->spans.count; i++) {
        span *candidate = cache->spans.items[i];
        if (!least || candidate->meaning < least->meaning || builds_on(candidate, least))
            least = candidate;
    }
    return least;
}

static bool make_room_locked(store *cache, size_t size) {
    if (size > cache->options.memory_bytes) {
        error_set(&cache->last_failure, HEARTH_TOO_LARGE, size, cache->options.memory_bytes,
                  "%s of state is more than the memory budget", size_text(size).text);
        return false;
    }
    while (cache->memory_bytes + size > cache->options.memory_bytes) {
        span *spare = first_queued(cache) ? NULL : least_needed(cache);
        if (spare)
            drop(cache, spare);
        else
            uv_cond_wait(&cache->changed, &cache->lock);
    }
    return true;
}

bool store_make_room(store *cache, size_t size) {
    uv_mutex_lock(&cache->lock);
    bool fits = make_room_locked(cache, size);
    uv_mutex_unlock(&cache->lock);
    return fits;
}

void store_put(store *cache, const hearth_token *tokens, size_t from, size_t to, hearth_meaning meaning,
               const char *owner, void *data, size_t size) {
    uv_mutex_lock(&cache->lock);
    if (make_room_locked(cache, size)) {
        span added = {.tokens = xmemdup(tokens, to * sizeof *tokens),
                      .from = from,
                      .to = to,
                      .meaning = meaning,
                      .owner = xstrdup(owner),
                      .data = data,
                      .size = size,
                      .queued = cache->has_writer,
                      .holders = 1};
        LIST_PUSH(&cache->spans, xmemdup(&added, sizeof added));
        cache->memory_bytes += size;
        uv_cond_broadcast(&cache->changed);
    } else {
        free(data);
    }
    uv_mutex_unlock(&cache->lock);
}

void store_retry(store *cache, const hearth_token *tokens, size_t count, const char *owner) {
    uv_mutex_lock(&cache->lock);
    for (size_t i = 0; cache->has_writer && i < cache->spans.count; i++) {
        span *kept = cache->spans.items[i];
        if (kept->queued || kept->to > count || tokens_shared(kept->tokens, tokens, kept->to) < kept->to)
            continue;
        /* Its first owner may have been forgotten meanwhile, by another process. */
        free(kept->owner);
        kept->owner = xstrdup(owner);
        kept->queued = true;
        uv_cond_broadcast(&cache->changed);
    }
    uv_mutex_unlock(&cache->lock);
}

void store_touch(store *cache, const hearth_token *tokens, size_t count, const char *owner) {
    if (cache->has_writer && count)
        store_put(cache, tokens, 0, count, HEARTH_MEANING_LOG, owner, NULL, 0);
}

void store_forget(store *cache, const char *owner) {
    store_flush(cache);
    uv_mutex_lock(&cache->lock);
    for (size_t i = cache->spans.count; i-- > 0;)
        if (!cache->spans.items[i]->queued && text_equals(cache->spans.items[i]->owner, owner))
            drop(cache, cache->spans.items[i]);
    uv_mutex_unlock(&cache->lock);
}

static hearth_status forget_on_disk(span_index *index, const char *owner, hearth_error *error) {
    TRY(index_open(index, error));
    return index_forget(index, owner, error);
}

hearth_status hearth_cache_forget(const char *owner, hearth_error *error) {
    if (!owner || !*owner)
        return FAIL(error, HEARTH_INVALID, "an owner needs a name");
    lock_open_stores();
    for (size_t i = 0; i < open_stores.count; i++)
        store_forget(open_stores.items[i], owner);
    uv_mutex_unlock(&open_stores_lock);
    span_index index = {0};
    hearth_status status = forget_on_disk(&index, owner, error);
    if (status == HEARTH_CORRUPT && index_discard(&index, error) == HEARTH_OK)
        status = forget_on_disk(&index, owner, error);
    index_close(&index);
    return status;
}
