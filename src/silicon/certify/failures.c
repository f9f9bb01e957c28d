/* Provokes each failure case. A step fails with what happened instead of the right outcome. */
#include "base/file.h"
#include "session/session.h"
#include "silicon/certify/exam.h"

enum { CANCELLED_AFTER_PIECES = 3, OTHER_BATCH = 16 };

static hearth_status outcome(json_t *found, const char *name) {
    json_object_set_new(found, "outcome", json_string(name));
    return HEARTH_OK;
}

static size_t length_of(const hearth_session *session) {
    size_t count = 0;
    hearth_session_tokens(session, &count);
    return count;
}

static hearth_status start_afresh(exam *run, size_t count, hearth_error *error) {
    TRY(exam_restart(run, error));
    return exam_prompt(run, run->text.prompt.tokens.items, count, true, error);
}

hearth_status provoke_over_context(exam *run, json_t *found, hearth_error *error) {
    size_t count = hearth_model_profile(run->model)->context + 1;
    trace after = {0};
    hearth_error refusal = {0};
    TRY(start_afresh(run, COMPARED_TOKENS, error));
    hearth_token *tokens = xcalloc(count, sizeof *tokens);
    hearth_status status = exam_prompt(run, tokens, count, false, &refusal);
    free(tokens);
    if (status != HEARTH_CONTEXT_EXCEEDED || refusal.needed != count || refusal.available >= count)
        return FAIL(error, HEARTH_ENGINE_FAILED, "%zu tokens gave %s", count, hearth_status_name(status));
    if (length_of(run->session) != COMPARED_TOKENS)
        return FAIL(error, HEARTH_ENGINE_FAILED, "the refused prompt changed the session");
    TRY(exam_trace(run->session, 1, &after, error));
    return outcome(found, "structured_error");
}

/* Generates on to a fixed length, and digests the logits there. */
static hearth_status final_logits(exam *run, digest *logits, hearth_error *error) {
    trace before = {0}, last = {0};
    size_t end = SHORT_PROMPT + COMPARED_TOKENS;
    TRY(exam_trace(run->session, end - MIN(length_of(run->session), end), &before, error));
    TRY(exam_trace(run->session, 1, &last, error));
    *logits = last.logits;
    return HEARTH_OK;
}

/* `interrupt` gives the status of the call that it cancelled. The session must then be dead, and say so, or else go
 * on as if nothing had happened. */
static hearth_status check_cancel(exam *run, size_t held, hearth_status (*interrupt)(exam *, hearth_error *),
                                  json_t *found, hearth_error *error) {
    digest expected, seen;
    hearth_error stopped = {0};
    TRY(start_afresh(run, SHORT_PROMPT, error));
    TRY(final_logits(run, &expected, error));
    TRY(start_afresh(run, held, error));
    hearth_status status = interrupt(run, &stopped);
    session_clear_cancel(run->session);
    if (status == HEARTH_OK)
        return FAIL(error, HEARTH_ENGINE_FAILED, "it ran to its end in spite of the cancel");
    if (hearth_session_is_dead(run->session)) {
        exam_drop_session(run);
        return outcome(found, "session_valid_or_dead_explicit");
    }
    if (status != HEARTH_CANCELLED)
        return FAIL(error, status, "%s", stopped.message);
    if (held < SHORT_PROMPT)
        TRY(exam_prompt(run, run->text.prompt.tokens.items, SHORT_PROMPT, false, error));
    TRY(final_logits(run, &seen, error));
    if (!digest_equals(expected, seen))
        return FAIL(error, HEARTH_ENGINE_FAILED, "the session went on after the cancel, with other logits");
    return outcome(found, "session_valid_or_dead_explicit");
}

typedef struct canceller {
    hearth_session *session;
    uv_thread_t thread;
    size_t calls;
    bool running;
} canceller;

static void cancel_soon(void *session) {
    uv_sleep(2);
    hearth_session_cancel(session);
}

static void await_cancel(canceller *state) {
    if (state->running)
        uv_thread_join(&state->thread);
    state->running = false;
}

/* The cancel comes from another thread while the engine is in the first chunk, and at the latest before the second. */
static bool on_chunk(size_t cached, size_t evaluated, size_t total, void *context) {
    canceller *state = context;
    (void)cached, (void)evaluated, (void)total;
    await_cancel(state);
    if (state->calls++ == 0)
        state->running = uv_thread_create(&state->thread, cancel_soon, state->session) == 0;
    return true;
}

static hearth_status interrupt_prefill(exam *run, hearth_error *error) {
    const hearth_tokens *tokens = &run->text.prompt.tokens;
    canceller state = {.session = run->session};
    size_t held = length_of(run->session);
    hearth_session_watch(run->session, on_chunk, &state);
    hearth_status status = hearth_session_append(run->session, tokens->items + held, tokens->count - held, error);
    await_cancel(&state);
    hearth_session_watch(run->session, NULL, NULL);
    return status;
}

static bool on_piece(const hearth_piece *piece, void *context) {
    canceller *state = context;
    (void)piece;
    if (++state->calls == CANCELLED_AFTER_PIECES)
        hearth_session_cancel(state->session);
    return true;
}

static hearth_status interrupt_decode(exam *run, hearth_error *error) {
    canceller state = {.session = run->session};
    hearth_generate_options options = {
        .size = sizeof options, .max_tokens = COMPARED_TOKENS, .ignore_end = true, .no_speculation = true};
    return hearth_session_generate(run->session, &options, on_piece, &state, NULL, error);
}

hearth_status provoke_cancel_prefill(exam *run, json_t *found, hearth_error *error) {
    return check_cancel(run, SHORT_PROMPT / 2, interrupt_prefill, found, error);
}

hearth_status provoke_cancel_decode(exam *run, json_t *found, hearth_error *error) {
    return check_cancel(run, SHORT_PROMPT, interrupt_decode, found, error);
}

static hearth_status store_prompt(exam *run, hearth_session *session, const hearth_prompt *prompt,
                                  hearth_error *error) {
    TRY(hearth_session_prompt(session, prompt, error));
    return hearth_session_save(session, run->scratch_file, error);
}

static hearth_status expect_miss(exam *run, hearth_session *session, const hearth_prompt *prompt, hearth_error *error) {
    hearth_status restored = hearth_session_restore(session, run->scratch_file, NULL);
    if (restored != HEARTH_MISMATCH)
        return FAIL(error, HEARTH_ENGINE_FAILED, "another profile's snapshot gave %s", hearth_status_name(restored));
    if (!model_info(hearth_session_model(session))->appends)
        return HEARTH_OK;
    TRY(hearth_session_prompt(session, prompt, error));
    size_t cached = hearth_session_metrics(session)->cached_tokens;
    return cached ? FAIL(error, HEARTH_ENGINE_FAILED, "%zu tokens of another profile were reused", cached) : HEARTH_OK;
}

typedef hearth_status prompt_user(exam *run, hearth_session *session, const hearth_prompt *prompt, hearth_error *error);

/* Opens the model with its cache on, for one use. */
static hearth_status with_cache(exam *run, uint32_t grid, prompt_user *use, hearth_error *error) {
    hearth_model_options options = run->plan.options;
    options.no_cache = false;
    options.grid = grid;
    hearth_prompt prompt = {.size = sizeof prompt,
                            .tokens = run->text.prompt.tokens.items,
                            .token_count = SHORT_PROMPT,
                            .owner = DOCUMENT_OWNER};
    hearth_model *model = NULL;
    hearth_session *session = NULL;
    TRY(hearth_model_open(run->plan.artifact.path, &options, &model, error));
    hearth_status status = hearth_session_open(model, &session, error);
    if (status == HEARTH_OK)
        status = use(run, session, &prompt, error);
    hearth_session_close(session);
    hearth_model_close(model);
    exam_advance(run, SHORT_PROMPT);
    return status;
}

/* The other profile has small batches, since those are the quickest to calibrate. */
hearth_status provoke_profile_mismatch(exam *run, json_t *found, hearth_error *error) {
    uint32_t grid = run->plan.options.grid;
    hearth_cache_forget(DOCUMENT_OWNER, NULL);
    hearth_status status = with_cache(run, grid, store_prompt, error);
    bool is_taken = json_integer_at(json_object_get(run->report, "plan"), "grid", 0) == OTHER_BATCH;
    if (status == HEARTH_OK)
        status = with_cache(run, is_taken ? 2 * OTHER_BATCH : OTHER_BATCH, expect_miss, error);
    hearth_cache_forget(DOCUMENT_OWNER, NULL);
    TRY(status);
    return outcome(found, "cache_miss");
}
