/* What the steps share. */
#include "silicon/certify/exam.h"

#include "base/path.h"
#include "session/session.h"

hearth_status exam_skip(json_t *found, const char *reason) {
    json_object_set_new(found, "skipped", json_string(reason));
    return HEARTH_OK;
}

void exam_drop_session(exam *run) {
    if (run->session)
        session_forget(run->session);
    hearth_session_close(run->session);
    run->session = NULL;
    if (run->model)
        model_forget(run->model, DOCUMENT_OWNER);
}

hearth_status exam_restart(exam *run, hearth_error *error) {
    exam_drop_session(run);
    return hearth_session_open(run->model, &run->session, error);
}

static bool on_chunk(size_t cached, size_t evaluated, size_t total, void *context) {
    exam *run = context;
    (void)cached, (void)total;
    exam_advance(run, (double)evaluated - run->prompt_tokens_seen);
    run->prompt_tokens_seen = (double)evaluated;
    return true;
}

hearth_status exam_prompt(exam *run, const hearth_token *tokens, size_t count, bool cold, hearth_error *error) {
    if (!run->session)
        TRY(exam_restart(run, error));
    hearth_prompt prompt = {.size = sizeof prompt,
                            .tokens = tokens,
                            .token_count = count,
                            .marks = run->text.prompt.marks.items,
                            .owner = DOCUMENT_OWNER,
                            .no_cache = cold};
    while (prompt.mark_count < run->text.prompt.marks.count && prompt.marks[prompt.mark_count].end <= count)
        prompt.mark_count++;
    run->prompt_tokens_seen = 0;
    hearth_session_watch(run->session, on_chunk, run);
    hearth_status status = hearth_session_prompt(run->session, &prompt, error);
    on_chunk(0, hearth_session_metrics(run->session)->evaluated_tokens, count, run);
    run->prompt_tokens_seen = 0;
    return status;
}

hearth_status exam_trace(hearth_session *session, size_t count, trace *seen, hearth_error *error) {
    size_t width = hearth_model_profile(hearth_session_model(session))->vocab_size, length = 0;
    hearth_generate_options one = {.size = sizeof one, .max_tokens = 1, .ignore_end = true};
    for (size_t i = 0; i < count; i++) {
        const float *logits = NULL;
        TRY(hearth_session_logits(session, &logits, error));
        seen->logits = digest_chain(seen->logits, logits, width * sizeof *logits);
        TRY(hearth_session_generate(session, &one, NULL, NULL, NULL, error));
        const hearth_token *tokens = hearth_session_tokens(session, &length);
        seen->tokens = digest_chain(seen->tokens, &tokens[length - 1], sizeof *tokens);
    }
    return HEARTH_OK;
}

hearth_status exam_data(const char *name, json_t **data, hearth_error *error) {
    char *folder = installed_path("share/hearth/certify"), *path = path_join(folder, name);
    hearth_status status = json_read_file(path, MIB, data, error);
    free(path);
    free(folder);
    return status;
}
