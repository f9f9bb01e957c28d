/* Moves state between a session and the store. */
#include "base/clock.h"
#include "session/private.h"

/* A stretch shorter than this joins the next one, so that a chat of many short turns is not as many files. */
enum { SHORTEST_SPAN = 16 };

/* The end of the span that starts at `from`: where the meaning next changes, since spans are evicted whole.
 * What follows a log is useless without it, so the meaning never rises again. */
static size_t span_end(const hearth_session *session, size_t from, size_t limit, hearth_meaning *meaning) {
    size_t start = 0;
    *meaning = HEARTH_MEANING_INSTRUCTIONS;
    for (size_t i = 0; i <= session->marks.count && start < limit; i++) {
        hearth_mark mark =
            i < session->marks.count ? session->marks.items[i] : (hearth_mark){limit, HEARTH_MEANING_TURN};
        size_t end = on_grid(session->model, mark.end);
        if (mark.meaning < *meaning && end > start) {
            if (start >= from + SHORTEST_SPAN)
                return start;
            *meaning = mark.meaning;
        }
        start = MAX(start, end);
    }
    return limit;
}

hearth_status persist(hearth_session *session, bool cancellable, hearth_error *error) {
    hearth_model *model = session->model;
    size_t exact = session->exact;
    bool divisible = model->measured.rewinds;
    if (!model->store || !session->unstored || session->no_cache || session->dead)
        return HEARTH_OK;
    TRY(identity_check_files(model, error));
    const hearth_token *tokens = session->held.items;
    store_retry(model->store, tokens, exact, session->owner);
    size_t from = divisible || exact == session->held.count ? store_next_start(model->store, tokens, exact) : exact;
    for (size_t to = 0; from < exact; from = to) {
        if (cancellable && state_take_cancel(session))
            return FAIL(error, HEARTH_CANCELLED, "cancelled");
        hearth_meaning meaning;
        to = span_end(session, from, MIN(exact, from + model->span_size), &meaning);
        to = divisible ? to : exact;
        uint64_t expected = (to - from) * model->facts.kv_bytes_per_token;
        if (!store_make_room(model->store, (size_t)expected))
            return FAIL(error, HEARTH_TOO_LARGE, "%s of state is more than the cache's memory budget",
                        size_text(expected).text);
        void *data = NULL;
        size_t size = 0;
        TRY(state_save(session, from, to, &data, &size, error));
        store_put(model->store, tokens, from, to, meaning, session->owner, data, size);
    }
    store_touch(model->store, tokens, exact, session->owner);
    session->unstored = false;
    return HEARTH_OK;
}

void persist_and_hand_over(hearth_session *session, const char *owner, bool no_cache) {
    persist(session, false, NULL);
    session->unstored = false;
    char *copy = xstrdup(owner);
    free(session->owner);
    session->owner = copy;
    session->no_cache = no_cache;
}

hearth_status hearth_session_store(hearth_session *session, hearth_error *error) {
    TRY(state_alive(session, error));
    return persist(session, true, error);
}

static hearth_status load_link(const store_link *link, const hearth_token *tokens, const void *data, size_t size,
                               void *context, hearth_error *error) {
    hearth_session *session = context;
    if (state_take_cancel(session))
        return FAIL(error, HEARTH_CANCELLED, "cancelled");
    /* The index led here; the tokens themselves confirm it. */
    if (held_prefix(session, session->tokens.items, link->from) < link->from || link->to > session->model->info.context)
        return FAIL(error, HEARTH_CORRUPT, "a stored span does not follow the one before it");
    return state_load(session, tokens, link->from, link->to, data, size, error);
}

hearth_status restore_from_store(hearth_session *session, size_t limit, hearth_error *error) {
    hearth_model *model = session->model;
    const hearth_token *wanted = session->tokens.items;
    size_t held = held_prefix(session, wanted, limit);
    size_t usable = model->measured.rewinds || held == session->held.count ? held : 0;
    if (!model->store || session->no_cache || usable >= limit)
        return HEARTH_OK;
    double start = clock_ms();
    store_chain chain = store_match(model->store, wanted, limit, held);
    hearth_error failed = {0};
    hearth_status status =
        chain.length > usable ? store_read(model->store, &chain, load_link, session, &failed) : HEARTH_OK;
    if (chain.length > usable) {
        session->metrics.restored_tokens = MAX(held_prefix(session, wanted, limit), usable) - usable;
        session->metrics.restore_ms = clock_ms() - start;
    }
    store_release(model->store, &chain);
    if (status == HEARTH_CORRUPT)
        buffer_format(&session->miss_reason, "stored state was dropped: %s", failed.message);
    return status == HEARTH_OK || status == HEARTH_CORRUPT ? HEARTH_OK : FAIL(error, status, "%s", failed.message);
}

session_reuse session_peek(hearth_session *session, const hearth_token *tokens, size_t count) {
    hearth_model *model = session->model;
    size_t limit = count && model->measured.appends ? on_grid(model, count - 1) : 0;
    size_t held = held_prefix(session, tokens, limit);
    session_reuse reuse = {.hot = model->measured.rewinds || held == session->held.count ? held : 0};
    if (model->store) {
        store_chain chain = store_match(model->store, tokens, limit, 0);
        reuse.stored = chain.length;
        store_release(model->store, &chain);
    }
    return reuse;
}
