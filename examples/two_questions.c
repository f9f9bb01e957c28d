/* two_questions MODEL NOTES QUESTION...: answers each question about the notes, which are evaluated only once. */
#include <hearth.h>
#include <stdio.h>

static bool print_piece(const hearth_piece *piece, void *out) {
    return fwrite(piece->text, 1, piece->size, out) == piece->size;
}

static hearth_status answer(hearth_session *session, const char *notes, const char *question, hearth_error *error) {
    const hearth_message messages[] = {{"system", notes}, {"user", question}};
    hearth_tokens tokens = {0};
    hearth_status status = hearth_tokenize_chat(hearth_session_model(session), messages, 2, &tokens, error);

    hearth_prompt prompt = HEARTH_PROMPT_INIT;
    prompt.tokens = tokens.items;
    prompt.token_count = tokens.count;
    if (status == HEARTH_OK)
        status = hearth_session_prompt(session, &prompt, error);
    hearth_tokens_free(&tokens);

    hearth_generate_options options = HEARTH_GENERATE_OPTIONS_INIT;
    options.max_tokens = 32;
    if (status == HEARTH_OK)
        status = hearth_session_generate(session, &options, print_piece, stdout, NULL, error);

    const hearth_metrics *metrics = hearth_session_metrics(session);
    if (status == HEARTH_OK)
        printf("\n[%zu cached, %zu evaluated]\n", metrics->cached_tokens, metrics->evaluated_tokens);
    return status;
}

int main(int count, char **arguments) {
    if (count < 4) {
        fputs("usage: two_questions MODEL NOTES QUESTION...\n", stderr);
        return 2;
    }
    hearth_error error;
    hearth_model *model = NULL;
    hearth_session *session = NULL;
    hearth_status status = hearth_model_open(arguments[1], NULL, &model, &error);
    if (status == HEARTH_OK)
        status = hearth_session_open(model, &session, &error);
    for (int i = 3; i < count && status == HEARTH_OK; i++)
        status = answer(session, arguments[2], arguments[i], &error);
    if (status != HEARTH_OK)
        fprintf(stderr, "%s: %s\n", hearth_status_name(status), error.message);
    hearth_session_close(session);
    hearth_model_close(model);
    return status != HEARTH_OK;
}
