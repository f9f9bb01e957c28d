#include "session/private.h"

hearth_status hearth_session_open(hearth_model *model, hearth_session **session, hearth_error *error) {
    *session = NULL;
    uv_mutex_lock(&model->lock);
    hearth_engine_sequence *sequence = model->spare;
    model->spare = NULL;
    uv_mutex_unlock(&model->lock);
    hearth_error unwanted;
    if (!sequence)
        TRY(model->engine->sequence_open(model->handle, &sequence, error ? error : &unwanted));
    *session = xcalloc(1, sizeof **session);
    (*session)->model = model;
    (*session)->sequence = sequence;
    return HEARTH_OK;
}

void hearth_session_close(hearth_session *session) {
    if (!session)
        return;
    persist(session, false, NULL);
    session->model->engine->sequence_close(session->sequence);
    hearth_tokens_free(&session->tokens);
    hearth_tokens_free(&session->held);
    buffer_free(&session->miss_reason);
    free(session->marks.items);
    free(session->owner);
    free(session->rows);
    free(session);
}

hearth_status session_check_tokens(const hearth_session *session, const hearth_token *tokens, size_t count,
                                   hearth_error *error) {
    const hearth_engine_model_info *info = &session->model->info;
    size_t room = info->appends ? info->context : MIN(info->context, info->batch_size);
    if (count > room)
        return FAIL_COUNTS(error, HEARTH_CONTEXT_EXCEEDED, count, room,
                           "the prompt has %zu tokens, and the context holds %zu", count, room);
    for (size_t i = 0; i < count; i++)
        if ((uint32_t)tokens[i] >= info->vocab_size)
            return FAIL(error, HEARTH_INVALID, "token %d, at position %zu, is outside the vocabulary of %u", tokens[i],
                        i, info->vocab_size);
    return HEARTH_OK;
}

static hearth_status check_prompt(const hearth_session *session, const hearth_prompt *prompt, hearth_error *error) {
    TRY(state_alive(session, error));
    if (prompt->token_count == 0 || !prompt->tokens)
        return FAIL(error, HEARTH_INVALID, "the prompt is empty");
    for (size_t i = 0; i < prompt->mark_count; i++) {
        const hearth_mark *mark = &prompt->marks[i];
        if (mark->end > prompt->token_count || (i && mark->end < mark[-1].end) ||
            (unsigned)mark->meaning > HEARTH_MEANING_INSTRUCTIONS)
            return FAIL(error, HEARTH_INVALID, "mark %zu is out of order, past the prompt or has no known meaning", i);
    }
    return session_check_tokens(session, prompt->tokens, prompt->token_count, error);
}

/* The prompt may point into the session itself. */
static void take_prompt(hearth_session *session, const hearth_prompt *prompt) {
    hearth_token *tokens = xmemdup(prompt->tokens, prompt->token_count * sizeof *tokens);
    hearth_mark *marks = xmemdup(prompt->marks, prompt->mark_count * sizeof *marks);
    free(session->tokens.items);
    free(session->marks.items);
    session->tokens = (hearth_tokens){tokens, prompt->token_count, prompt->token_count};
    session->marks.items = marks;
    session->marks.count = session->marks.capacity = prompt->mark_count;
    session->prompt_length = prompt->token_count;
}

static void shorten(hearth_session *session, size_t length) {
    session->tokens.count = session->prompt_length = length;
    session->in_step = false;
}

/* With `afresh`, not even the session's own state is reused. */
static hearth_status reach(hearth_session *session, const hearth_prompt *prompt, bool for_logits, bool afresh,
                           hearth_error *error) {
    TRY(check_prompt(session, prompt, error));
    size_t count = prompt->token_count;
    bool keeps_all = prompt->no_cache == session->no_cache && text_equals(prompt->owner, session->owner) &&
                     held_prefix(session, prompt->tokens, count) == session->exact;
    if (!keeps_all)
        persist_and_hand_over(session, prompt->owner, prompt->no_cache);
    if (afresh)
        TRY(state_truncate(session, 0, error));
    size_t unchanged = tokens_shared(session->tokens.items, prompt->tokens, MIN(count, session->tokens.count));
    take_prompt(session, prompt);
    hearth_status status = prefill(session, for_logits, error);
    if (status != HEARTH_OK)
        shorten(session, MAX(unchanged, held_prefix(session, session->tokens.items, count)));
    return status;
}

static hearth_status reach_callers(hearth_session *session, const hearth_prompt *prompt, bool for_logits,
                                   hearth_error *error) {
    hearth_prompt copy;
    TRY(options_copy(&copy, sizeof copy, prompt, error));
    return reach(session, &copy, for_logits, copy.no_cache, error);
}

hearth_status hearth_session_prompt(hearth_session *session, const hearth_prompt *prompt, hearth_error *error) {
    return reach_callers(session, prompt, true, error);
}

hearth_status session_prefill(hearth_session *session, const hearth_prompt *prompt, hearth_error *error) {
    return session->model->measured.appends ? reach_callers(session, prompt, false, error) : HEARTH_OK;
}

hearth_status hearth_session_append(hearth_session *session, const hearth_token *tokens, size_t count,
                                    hearth_error *error) {
    hearth_tokens all = {0};
    tokens_append(&all, session->tokens.items, session->tokens.count);
    tokens_append(&all, tokens, count);
    size_t mark_count = 0;
    while (mark_count < session->marks.count && session->marks.items[mark_count].end <= session->tokens.count)
        mark_count++;
    hearth_prompt prompt = {.tokens = all.items,
                            .token_count = all.count,
                            .marks = session->marks.items,
                            .mark_count = mark_count,
                            .owner = session->owner,
                            .no_cache = session->no_cache};
    hearth_status status = reach(session, &prompt, true, false, error);
    hearth_tokens_free(&all);
    return status;
}

hearth_status hearth_session_rewind(hearth_session *session, size_t length, hearth_error *error) {
    TRY(state_alive(session, error));
    if (length > session->tokens.count)
        return FAIL_COUNTS(error, HEARTH_INVALID, length, session->tokens.count, "cannot rewind to token %zu of %zu",
                           length, session->tokens.count);
    shorten(session, length);
    session->metrics = (hearth_metrics){0};
    return HEARTH_OK;
}

const char *session_owner(const hearth_session *session) { return session->owner; }

void session_forget(hearth_session *session) {
    shorten(session, 0);
    session->unstored = false;
    session->marks.count = 0;
    if (!session->dead)
        state_truncate(session, 0, NULL);
}

hearth_status hearth_session_logits(hearth_session *session, const float **logits, hearth_error *error) {
    TRY(session_catch_up(session, error));
    *logits = session->logits;
    return HEARTH_OK;
}

const hearth_token *hearth_session_tokens(const hearth_session *session, size_t *count) {
    *count = session->tokens.count;
    return session->tokens.items;
}

hearth_model *hearth_session_model(const hearth_session *session) { return session->model; }

void hearth_session_watch(hearth_session *session, hearth_progress_fn progress, void *context) {
    session->progress = progress;
    session->progress_context = context;
}

void hearth_session_cancel(hearth_session *session) { atomic_store(&session->cancelled, true); }

void session_clear_cancel(hearth_session *session) { state_take_cancel(session); }

bool hearth_session_is_dead(const hearth_session *session) { return session->dead; }

const hearth_metrics *hearth_session_metrics(const hearth_session *session) { return &session->metrics; }

hearth_memory hearth_session_memory(const hearth_session *session) {
    hearth_memory memory = {-1, -1, -1};
    size_t resident = 0;
    if (session->model->engine->memory && !session->dead)
        session->model->engine->memory(session->sequence, &memory);
    if (uv_resident_set_memory(&resident) == 0)
        memory.host_bytes = (int64_t)resident;
    return memory;
}
