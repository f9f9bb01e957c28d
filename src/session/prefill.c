/* Evaluates a prompt on the grid, from the longest prefix that is already there. */
#include "base/clock.h"
#include "session/private.h"

/* Of a model that cannot rewind: besides each change of meaning, this many last marks get a checkpoint. */
enum { CHECKPOINTED_MARKS = 4, SHORTEST_TIMED_PREFILL = 128, EFFICIENT_CHUNK = 64 };

size_t held_prefix(const hearth_session *session, const hearth_token *tokens, size_t limit) {
    return on_grid(session->model, tokens_shared(session->held.items, tokens, MIN(limit, session->exact)));
}

/* Why more was not reused, where the cause is not simply that the rest is new. */
static void explain_miss(hearth_session *session, size_t shared, size_t had, size_t limit) {
    hearth_model *model = session->model;
    buffer *reason = &session->miss_reason;
    size_t kept = session->held.count;
    if (reason->size || kept >= limit)
        return;
    if (session->no_cache)
        buffer_puts(reason, "the cache is off for this prompt");
    else if (kept < on_grid(model, MIN(shared, limit)))
        buffer_format(reason, "the nearest state to resume from was at token %zu", kept);
    else if (model->store && kept == 0)
        store_explain_miss(model->store, session->tokens.items, limit, reason);
    if (reason->size)
        return;
    if (shared < had && kept <= shared)
        buffer_format(reason, "the prompt differs from the one before at token %zu", shared);
    else
        buffer_format(reason, "the prompt is new from token %zu", kept);
}

/* Leaves the engine holding the longest usable prefix of the first `limit` tokens. */
static hearth_status reuse(hearth_session *session, size_t limit, hearth_error *error) {
    const hearth_token *wanted = session->tokens.items;
    size_t had = session->held.count;
    size_t shared = tokens_shared(session->held.items, wanted, MIN(had, session->prompt_length));
    size_t allowed = limit;
    buffer_resize(&session->miss_reason, 0);
    if (!session->model->measured.appends) {
        buffer_puts(&session->miss_reason, "this profile is chat only");
        allowed = 0;
    }
    /* Even after a cancel, only this prompt's tokens may stay: what is held is stored on its terms. */
    hearth_status restored = restore_from_store(session, allowed, error);
    if (session->dead)
        return restored;
    size_t kept = held_prefix(session, wanted, allowed);
    TRY(state_truncate(session, kept, error));
    /* An engine may keep less than it was asked to, and then not end on the grid. */
    if (session->held.count != session->exact)
        TRY(state_truncate(session, 0, error));
    explain_miss(session, shared, had, limit);
    session->metrics.miss_reason = session->miss_reason.size ? session->miss_reason.data : NULL;
    session->metrics.cached_tokens = session->held.count;
    session->metrics.restored_tokens = MIN(session->metrics.restored_tokens, session->held.count);
    return restored;
}

/* The next place after `at`, up to `last`, where a later prompt is likely to part from this one. */
static size_t next_checkpoint(const hearth_session *session, size_t at, size_t last) {
    const hearth_model *model = session->model;
    size_t next = MIN(last, (at / model->span_size + 1) * model->span_size);
    const hearth_mark *marks = session->marks.items;
    for (size_t i = 0; i < session->marks.count; i++) {
        bool likely = i + CHECKPOINTED_MARKS >= session->marks.count || marks[i].meaning != marks[i + 1].meaning;
        size_t end = on_grid(model, marks[i].end);
        if (likely && end > at)
            return MIN(next, end);
    }
    return next;
}

/* Some engines notice a cancel only between chunks, so where the size is free, a chunk lasts about 1.5 s. */
static size_t longest_chunk(const hearth_session *session) {
    const measured *found = &session->model->measured;
    size_t timely = (size_t)MIN(1.5 * session_prefill_speed(session), found->chunk);
    return MIN(found->chunk, MAX(found->grid, MAX(timely - timely % EFFICIENT_CHUNK, EFFICIENT_CHUNK)));
}

static hearth_status evaluate_chunks(hearth_session *session, size_t end, size_t last_reusable, bool for_logits,
                                     hearth_error *error) {
    const hearth_model *model = session->model;
    hearth_metrics *metrics = &session->metrics;
    bool checkpoints = model->store && !model->measured.rewinds && !session->no_cache;
    size_t longest = longest_chunk(session);
    for (size_t at = session->held.count; at < end; at = session->held.count) {
        if (session->progress &&
            !session->progress(metrics->cached_tokens, metrics->evaluated_tokens, end, session->progress_context))
            return FAIL(error, HEARTH_CANCELLED, "cancelled");
        bool to_checkpoint = checkpoints && at < last_reusable;
        size_t stop = to_checkpoint ? next_checkpoint(session, at, last_reusable) : end;
        size_t count = MIN(stop - at, longest);
        if (count > model->measured.grid)
            count = on_grid(model, count);
        if (!model->info.appends)
            count = MIN(end - at, model->info.batch_size);
        TRY(state_eval(session, session->tokens.items + at, count, for_logits && at + count == end, error));
        metrics->evaluated_tokens += count;
        session->exact = on_grid(model, at + count);
        session->unstored = true;
        /* A prompt that ends on a coarse grid has one more whole chunk, which generating would put out of reach. */
        bool ends_on_grid = checkpoints && model->measured.grid > 1 && session->exact == end;
        if ((to_checkpoint && at + count == stop) || ends_on_grid)
            persist(session, false, NULL);
    }
    return HEARTH_OK;
}

static void note_speed(hearth_session *session) {
    hearth_model *model = session->model;
    const hearth_metrics *metrics = &session->metrics;
    if (metrics->evaluated_tokens < SHORTEST_TIMED_PREFILL)
        return;
    uv_mutex_lock(&model->lock);
    model->measured.prefill_speed = (double)metrics->evaluated_tokens * 1000 / metrics->prefill_ms;
    model->speed_changed = true;
    uv_mutex_unlock(&model->lock);
}

double session_prefill_speed(const hearth_session *session) {
    uv_mutex_lock(&session->model->lock);
    double speed = session->model->measured.prefill_speed;
    uv_mutex_unlock(&session->model->lock);
    return speed;
}

hearth_status prefill(hearth_session *session, bool for_logits, hearth_error *error) {
    size_t length = session->prompt_length;
    /* Logits come only from evaluating, so the chunk with the last token is never reused for them. */
    size_t limit = on_grid(session->model, for_logits ? length - 1 : length);
    session->in_step = false;
    session->metrics = (hearth_metrics){.prompt_tokens = length};
    TRY(reuse(session, limit, error));
    session->unstored = true;
    double start = clock_ms();
    hearth_status status = evaluate_chunks(session, for_logits ? length : limit, limit, for_logits, error);
    session->metrics.prefill_ms = clock_ms() - start;
    TRY(status);
    note_speed(session);
    session->in_step = for_logits;
    return HEARTH_OK;
}

hearth_status session_catch_up(hearth_session *session, hearth_error *error) {
    TRY(state_alive(session, error));
    if (session->tokens.count == 0)
        return FAIL(error, HEARTH_INVALID, "the session is empty: give it a prompt first");
    if (!session->in_step) {
        persist(session, false, NULL);
        TRY(prefill(session, true, error));
    }
    for (size_t at = session->held.count; at < session->tokens.count; at++) {
        TRY(state_eval(session, session->tokens.items + at, 1, 1, error));
        session_extend_exact(session);
    }
    return HEARTH_OK;
}

void session_extend_exact(hearth_session *session) {
    if (session->model->measured.grid > 1)
        return;
    session->exact = session->held.count;
    session->unstored = true;
}
