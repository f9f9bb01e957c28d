/* The spans in memory, and the thread that moves them to disk. */
#include "store/store_private.h"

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

static span *first_span(const store *cache, bool queued) {
    for (size_t i = 0; i < cache->spans.count; i++)
        if (cache->spans.items[i]->queued == queued)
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
        span *next = first_span(cache, true);
        if (!next && cache->closing)
            break;
        if (!next) {
            uv_cond_wait(&cache->changed, &cache->lock);
            continue;
        }
        uv_mutex_unlock(&cache->lock);
        hearth_error error;
        hearth_status status = write_one(cache, &index, next, &error);
        /* The next write then starts from a sweep. */
        if (status != HEARTH_OK && status != HEARTH_TOO_LARGE)
            index_close(&index);
        uv_mutex_lock(&cache->lock);
        next->queued = false;
        if (status == HEARTH_OK)
            cache->written_bytes += next->size;
        else if (status != HEARTH_NOT_FOUND || cache->last_failure.status == HEARTH_OK)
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
    return cache;
}

void store_flush(store *cache) {
    uv_mutex_lock(&cache->lock);
    while (first_span(cache, true))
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
    for (size_t i = 0; i < cache->spans.count; i++)
        span_release(cache, cache->spans.items[i]);
    free((void *)cache->spans.items);
    index_close(&cache->reader);
    uv_cond_destroy(&cache->changed);
    uv_mutex_destroy(&cache->lock);
    uv_mutex_destroy(&cache->reading);
    free(cache);
}

/* Of the spans that are not waiting for the writer, the oldest of those that mean least. */
static span *least_needed(const store *cache) {
    span *least = NULL;
    for (size_t i = 0; i < cache->spans.count; i++) {
        span *candidate = cache->spans.items[i];
        if (!candidate->queued && (!least || candidate->meaning < least->meaning))
            least = candidate;
    }
    return least;
}

static bool make_room_locked(store *cache, size_t size) {
    if (size > cache->options.memory_bytes)
        return false;
    while (cache->memory_bytes + size > cache->options.memory_bytes) {
        span *spare = least_needed(cache);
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
        error_set(&cache->last_failure, HEARTH_TOO_LARGE, size, cache->options.memory_bytes,
                  "%s of state is more than the memory budget", size_text(size).text);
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
