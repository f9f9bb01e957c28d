/* The session's side of the engine's sequence: each call keeps `held` and `exact` true, or kills the session. */
#include "session/private.h"

hearth_status state_alive(const hearth_session *session, hearth_error *error) {
    return session->dead ? FAIL(error, HEARTH_SESSION_DEAD, "the session died in an earlier failure; open another")
                         : HEARTH_OK;
}

bool state_take_cancel(hearth_session *session) { return atomic_exchange(&session->cancelled, false); }

static bool is_cancelled(void *session) { return atomic_load(&((hearth_session *)session)->cancelled); }

static hearth_status pass_on(hearth_status status, const hearth_error *failed, hearth_error *error) {
    return FAIL_COUNTS(error, status, failed->needed, failed->available, "%s", failed->message);
}

static hearth_status die(hearth_session *session, hearth_status status, const hearth_error *failed,
                         hearth_error *error) {
    session->dead = true;
    session->held.count = session->exact = 0;
    session->in_step = false;
    return pass_on(status, failed, error);
}

/* Takes the engine's word for its length, if that lies within [least, most]. */
static hearth_status follow_length(hearth_session *session, size_t least, size_t most, hearth_error *error) {
    size_t length = session->model->engine->length(session->sequence);
    if (length < least || length > most) {
        hearth_error failed;
        error_set(&failed, HEARTH_ENGINE_FAILED, most, length, "the %s engine holds %zu tokens where %zu were due",
                  session->model->engine->name, length, most);
        return die(session, HEARTH_ENGINE_FAILED, &failed, error);
    }
    session->held.count = length;
    session->exact = MIN(session->exact, on_grid(session->model, length));
    return HEARTH_OK;
}

void state_reserve_rows(hearth_session *session, size_t rows) {
    if (rows <= session->row_capacity)
        return;
    /* The logits must outlive this, for the evaluation may be cancelled. */
    size_t offset = session->logits ? (size_t)(session->logits - session->rows) : 0;
    session->rows = xrealloc(session->rows, rows * session->model->info.vocab_size, sizeof(float));
    session->logits = session->logits ? session->rows + offset : NULL;
    session->row_capacity = rows;
}

hearth_status state_eval(hearth_session *session, const hearth_token *tokens, size_t count, size_t rows,
                         hearth_error *error) {
    if (state_take_cancel(session))
        return FAIL(error, HEARTH_CANCELLED, "cancelled");
    state_reserve_rows(session, rows);
    hearth_eval eval = {tokens, count, rows, session->rows, is_cancelled, session};
    hearth_error failed = {0};
    size_t before = session->held.count;
    hearth_status status = session->model->engine->eval(session->sequence, &eval, &failed);
    if (status != HEARTH_OK && status != HEARTH_CANCELLED)
        return die(session, status, &failed, error);
    tokens_append(&session->held, tokens, count);
    TRY(follow_length(session, status == HEARTH_OK ? before + count : 0, before + count, error));
    if (status == HEARTH_CANCELLED) {
        state_take_cancel(session);
        session->in_step &= session->held.count == before;
        return FAIL(error, HEARTH_CANCELLED, "cancelled");
    }
    session->logits = rows ? session->rows + (rows - 1) * session->model->info.vocab_size : NULL;
    return HEARTH_OK;
}

hearth_status state_truncate(hearth_session *session, size_t length, hearth_error *error) {
    if (length >= session->held.count)
        return HEARTH_OK;
    if (!session->model->measured.rewinds)
        length = 0;
    hearth_error failed = {0};
    hearth_status status = session->model->engine->truncate(session->sequence, length, &failed);
    return status == HEARTH_OK ? follow_length(session, 0, length, error) : die(session, status, &failed, error);
}

hearth_status state_save(hearth_session *session, size_t from, size_t to, void **data, size_t *size,
                         hearth_error *error) {
    hearth_error failed = {0};
    hearth_status status = session->model->engine->save(session->sequence, from, to, data, size, &failed);
    return status == HEARTH_OK ? status : pass_on(status, &failed, error);
}

hearth_status state_load(hearth_session *session, const hearth_token *tokens, size_t from, size_t to, const void *data,
                         size_t size, hearth_error *error) {
    hearth_error failed = {0};
    session->in_step = false;
    if (session->model->engine->load(session->sequence, from, to, data, size, &failed) != HEARTH_OK) {
        TRY(follow_length(session, 0, 0, error));
        return pass_on(HEARTH_CORRUPT, &failed, error);
    }
    session->held.count = from;
    tokens_append(&session->held, tokens, to - from);
    session->exact = on_grid(session->model, to);
    return follow_length(session, to, to, error);
}
