/* Reading from both tiers: the disk's chain first, then the spans in memory that extend it. */
#include "store/state_file.h"
#include "store/store_private.h"

/* A new span repeats a shared front this short, so that it does not hang on another prompt's tail. */
enum { SHORT_FRONT = 256, READ_AHEAD = 3 };

/* Takes `reading`. The index is opened on first use, and again after a failure. */
static bool lock_reader(store *cache) {
    uv_mutex_lock(&cache->reading);
    return index_is_open(&cache->reader) ||
           (cache->options.disk_bytes && index_open(&cache->reader, NULL) == HEARTH_OK);
}

static void cut_chain(store *cache, store_chain *chain, size_t position) {
    while (chain->links.count && chain->links.items[chain->links.count - 1].from >= position) {
        store_link *last = &chain->links.items[--chain->links.count];
        if (last->waiting)
            span_release(cache, last->waiting);
    }
}

static void extend_from_memory(store *cache, const hearth_token *tokens, size_t count, size_t held,
                               store_chain *chain) {
    for (size_t i = 0; i < cache->spans.count; i++) {
        span *next = cache->spans.items[i];
        if (!next->data || next->from > MAX(chain->length, held) || next->to <= chain->length)
            continue;
        size_t usable =
            span_usable(&cache->options, tokens_shared(tokens, next->tokens, MIN(count, next->to)), next->to);
        if (usable <= chain->length || usable <= next->from)
            continue;
        cut_chain(cache, chain, next->from <= held ? 0 : next->from);
        next->holders++;
        LIST_PUSH(&chain->links, (store_link){.from = next->from, .to = next->to, .waiting = next});
        chain->length = usable;
    }
}

store_chain store_match(store *cache, const hearth_token *tokens, size_t count, size_t held) {
    store_chain chain = {0};
    /* Held across both tiers: the writer drops a span from memory under it, after the span is on disk. */
    uv_mutex_lock(&cache->lock);
    if (lock_reader(cache) && index_match(&cache->reader, &cache->options, tokens, count, &chain, NULL) != HEARTH_OK)
        index_close(&cache->reader);
    uv_mutex_unlock(&cache->reading);
    size_t first = 0;
    while (first + 1 < chain.links.count && chain.links.items[first + 1].from <= held)
        first++;
    chain.links.count -= first;
    if (first)
        memmove(chain.links.items, chain.links.items + first, chain.links.count * sizeof(store_link));
    extend_from_memory(cache, tokens, count, held, &chain);
    uv_mutex_unlock(&cache->lock);
    return chain;
}

void store_release(store *cache, store_chain *chain) {
    uv_mutex_lock(&cache->lock);
    cut_chain(cache, chain, 0);
    uv_mutex_unlock(&cache->lock);
    free(chain->links.items);
    *chain = (store_chain){0};
}

size_t store_next_start(store *cache, const hearth_token *tokens, size_t count) {
    store_chain chain = store_match(cache, tokens, count, 0);
    size_t start = chain.length;
    const store_link *last = chain.links.count ? &chain.links.items[chain.links.count - 1] : NULL;
    if (last && start < count && start < last->to && start - last->from < SHORT_FRONT)
        start = last->from;
    store_release(cache, &chain);
    return start;
}

/* One link being mapped and verified, on a thread of its own while the engine loads the links before it. */
typedef struct fetch {
    const store_link *link;
    uv_thread_t thread;
    bool threaded;
    state_file file;
    hearth_error error;
} fetch;

static void verify_link(void *data) {
    fetch *job = data;
    char *path = span_path(job->link->key, job->link->from);
    uint64_t range[] = {job->link->from, job->link->to};
    job->error.status = state_file_open(path, &job->file, &job->error);
    if (job->error.status == HEARTH_OK &&
        (!digest_equals(job->file.key, job->link->key) || job->file.parts[0].size != sizeof range ||
         memcmp(job->file.parts[0].data, range, sizeof range) != 0 ||
         job->file.parts[1].size != (range[1] - range[0]) * sizeof(hearth_token)))
        error_set(&job->error, HEARTH_CORRUPT, 0, 0, "%s holds the state of other tokens", path);
    free(path);
}

static void start_fetch(fetch *job, const store_link *link) {
    *job = (fetch){.link = link};
    job->threaded =
        !link->waiting && link->to - link->from >= SHORT_FRONT && uv_thread_create(&job->thread, verify_link, job) == 0;
}

static hearth_status load_link(store *cache, fetch *job, store_load_fn load, void *context, hearth_error *error) {
    const store_link *link = job->link;
    if (link->waiting)
        return load(link, link->waiting->tokens + link->from, link->waiting->data, link->waiting->size, context, error);
    if (!job->threaded)
        verify_link(job);
    hearth_status status = job->error.status == HEARTH_OK ? load(link, job->file.parts[1].data, job->file.parts[2].data,
                                                                 job->file.parts[2].size, context, error)
                                                          : FAIL(error, HEARTH_CORRUPT, "%s", job->error.message);
    if (status == HEARTH_CORRUPT) {
        if (lock_reader(cache))
            index_remove(&cache->reader, link->id, NULL);
        uv_mutex_unlock(&cache->reading);
    }
    return status;
}

hearth_status store_read(store *cache, const store_chain *chain, store_load_fn load, void *context,
                         hearth_error *error) {
    fetch jobs[READ_AHEAD];
    hearth_status status = HEARTH_OK;
    size_t started = 0;
    for (size_t done = 0; done < started || (status == HEARTH_OK && done < chain->links.count); done++) {
        for (; status == HEARTH_OK && started < MIN(done + READ_AHEAD, chain->links.count); started++)
            start_fetch(&jobs[started % READ_AHEAD], &chain->links.items[started]);
        fetch *job = &jobs[done % READ_AHEAD];
        if (job->threaded)
            uv_thread_join(&job->thread);
        if (status == HEARTH_OK)
            status = load_link(cache, job, load, context, error);
        state_file_close(&job->file);
    }
    return status;
}

void store_explain_miss(store *cache, const hearth_token *tokens, size_t count, buffer *reason) {
    if (lock_reader(cache) && count)
        index_explain_miss(&cache->reader, &cache->options, tokens, count, reason);
    uv_mutex_unlock(&cache->reading);
}

json_t *store_json(store *cache) {
    json_t *disk = lock_reader(cache) ? json_integer((json_int_t)index_bytes(&cache->reader)) : json_null();
    uv_mutex_unlock(&cache->reading);
    uv_mutex_lock(&cache->lock);
    json_t *value = json_pack("{s:o, s:I, s:I, s:I, s:I, s:o}", "disk_bytes", disk, "disk_budget_bytes",
                              (json_int_t)cache->options.disk_bytes, "memory_bytes", (json_int_t)cache->memory_bytes,
                              "memory_budget_bytes", (json_int_t)cache->options.memory_bytes, "written_bytes",
                              (json_int_t)cache->written_bytes, "last_failure",
                              json_from_text(cache->last_failure.status ? cache->last_failure.message : NULL));
    uv_mutex_unlock(&cache->lock);
    return value;
}
