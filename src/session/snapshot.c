/* Snapshots and branches. Both copy a session's tokens, and its state where the engine gives it back exactly;
 * without the state, the copy replays its tokens when logits are next needed. */
#include "session/private.h"
#include "store/state_file.h"

enum { PART_DESCRIPTION, PART_TOKENS, PART_LOGITS, PART_STATE };

typedef struct image {
    const hearth_token *tokens;
    size_t count, prompt_length;
    size_t held, exact; /* the state is that of the first `held` tokens */
    const char *owner;
    bool no_cache;
    file_part state;
    const float *logits; /* after the held tokens, if they take in the prompt */
} image;

/* The caller frees the state. */
static hearth_status capture(hearth_session *session, image *copy, hearth_error *error) {
    TRY(state_alive(session, error));
    bool saves = session->model->measured.saves && session->tokens.count;
    if (saves && !session->in_step)
        TRY(session_catch_up(session, error));
    *copy = (image){.tokens = session->tokens.items,
                    .count = session->tokens.count,
                    .prompt_length = session->prompt_length,
                    .owner = session->owner,
                    .no_cache = session->no_cache};
    if (!saves)
        return HEARTH_OK;
    void *data = NULL;
    TRY(state_save(session, 0, session->held.count, &data, &copy->state.size, error));
    copy->state.data = data;
    copy->held = session->held.count;
    copy->exact = session->exact;
    copy->logits = session->logits;
    return HEARTH_OK;
}

static hearth_status apply(hearth_session *session, const image *copy, hearth_error *error) {
    persist(session, false, NULL);
    session->unstored = false;
    if (copy->held)
        TRY(state_load(session, copy->tokens, 0, copy->held, copy->state.data, copy->state.size, error));
    persist_and_hand_over(session, copy->owner, copy->no_cache);
    session->tokens.count = session->marks.count = 0;
    tokens_append(&session->tokens, copy->tokens, copy->count);
    session->prompt_length = copy->prompt_length;
    session->metrics =
        (hearth_metrics){.prompt_tokens = copy->count, .cached_tokens = copy->held, .restored_tokens = copy->held};
    session->in_step = copy->held > 0;
    if (!session->in_step)
        return copy->count ? session_catch_up(session, error) : HEARTH_OK;
    session->exact = copy->exact;
    session->unstored = true;
    state_reserve_rows(session, 1);
    session->logits = memcpy(session->rows, copy->logits, session->model->info.vocab_size * sizeof(float));
    return HEARTH_OK;
}

hearth_status hearth_session_branch(hearth_session *session, hearth_session **branch, hearth_error *error) {
    image copy;
    *branch = NULL;
    TRY(capture(session, &copy, error));
    hearth_status status = hearth_session_open(session->model, branch, error);
    if (status == HEARTH_OK)
        status = apply(*branch, &copy, error);
    for (size_t i = 0; status == HEARTH_OK && i < session->marks.count; i++)
        LIST_PUSH(&(*branch)->marks, session->marks.items[i]);
    if (status != HEARTH_OK) {
        hearth_session_close(*branch);
        *branch = NULL;
    }
    free((void *)copy.state.data);
    return status;
}

hearth_status hearth_session_save(hearth_session *session, const char *path, hearth_error *error) {
    const hearth_model *model = session->model;
    image copy;
    TRY(identity_check_files(model, error));
    TRY(capture(session, &copy, error));
    json_t *description =
        json_pack("{s:O, s:I, s:I, s:I, s:o, s:b}", "identity", model->identity_parts, "prompt_length",
                  (json_int_t)copy.prompt_length, "held", (json_int_t)copy.held, "exact", (json_int_t)copy.exact,
                  "owner", json_from_text(copy.owner), "no_cache", copy.no_cache);
    buffer text = {0};
    json_append_to(&text, description, JSON_COMPACT);
    state_file file = {.key = model->identity,
                       .parts = {[PART_DESCRIPTION] = {text.data, text.size},
                                 [PART_TOKENS] = {copy.tokens, copy.count * sizeof(hearth_token)},
                                 [PART_LOGITS] = {copy.logits, copy.held ? model->info.vocab_size * sizeof(float) : 0},
                                 [PART_STATE] = copy.state}};
    hearth_status status = state_file_write(path, &file, true, error);
    buffer_free(&text);
    json_decref(description);
    free((void *)copy.state.data);
    return status;
}

static hearth_status read_image(const hearth_session *session, const char *path, const state_file *file,
                                const json_t *description, image *copy, hearth_error *error) {
    const hearth_model *model = session->model;
    const json_t *identity = json_object_get(description, "identity");
    if (!json_is_object(identity))
        return FAIL(error, HEARTH_CORRUPT, "%s is not a snapshot", path);
    if (!json_equal(identity, model->identity_parts)) {
        buffer parts = {0};
        identity_differences(model->identity_parts, identity, &parts);
        error_set(error, HEARTH_MISMATCH, 0, 0, "%s was saved with another profile, which differs in: %s", path,
                  buffer_text(&parts));
        buffer_free(&parts);
        return HEARTH_MISMATCH;
    }
    *copy = (image){.tokens = file->parts[PART_TOKENS].data,
                    .count = file->parts[PART_TOKENS].size / sizeof(hearth_token),
                    .prompt_length = (size_t)json_integer_at(description, "prompt_length", -1),
                    .held = model->measured.saves ? (size_t)json_integer_at(description, "held", -1) : 0,
                    .exact = (size_t)json_integer_at(description, "exact", -1),
                    .owner = json_text_at(description, "owner", NULL),
                    .no_cache = json_flag_at(description, "no_cache", false),
                    .state = file->parts[PART_STATE],
                    .logits = file->parts[PART_LOGITS].data};
    bool state_fits = copy->held >= copy->prompt_length && copy->held <= copy->count && copy->exact <= copy->held &&
                      copy->exact == on_grid(model, copy->exact) &&
                      file->parts[PART_LOGITS].size == model->info.vocab_size * sizeof(float);
    if (copy->prompt_length > copy->count || (copy->count && !copy->prompt_length) || (copy->held && !state_fits))
        return FAIL(error, HEARTH_CORRUPT, "%s contradicts itself", path);
    return session_check_tokens(session, copy->tokens, copy->count, error);
}

hearth_status hearth_session_restore(hearth_session *session, const char *path, hearth_error *error) {
    state_file file;
    image copy;
    TRY(state_alive(session, error));
    TRY(state_file_open(path, &file, error));
    json_t *description = json_loadb(file.parts[PART_DESCRIPTION].data, file.parts[PART_DESCRIPTION].size, 0, NULL);
    hearth_status status = read_image(session, path, &file, description, &copy, error);
    if (status == HEARTH_OK)
        status = apply(session, &copy, error);
    json_decref(description);
    state_file_close(&file);
    return status;
}
