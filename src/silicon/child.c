#include "silicon/child.h"

#include "base/file.h"
#include "base/os.h"
#include "base/process.h"
#include "base/stream.h"
#include "base/text.h"

/* Drivers write to standard output too. */
#define ANSWER_MARK "\nhearth-answer "

static hearth_status read_answer(const buffer *output, json_t **result, hearth_error *error) {
    const char *line = text_find(buffer_text(output), output->size, ANSWER_MARK, strlen(ANSWER_MARK));
    if (!line)
        return FAIL(error, HEARTH_ENGINE_FAILED, "it ended its process without an answer");
    line += strlen(ANSWER_MARK);
    json_t *answer;
    TRY(json_parse(line, strcspn(line, "\n"), "the child's answer", &answer, error));
    *result = json_incref(json_object_get(answer, "result"));
    hearth_status status = *result ? HEARTH_OK : failure(json_to_error(json_object_get(answer, "error"), error));
    json_decref(answer);
    return status;
}

hearth_status child_call(const char *command, const json_t *request, uint64_t timeout_ms, json_t **result,
                         hearth_error *error) {
    char *program = os_own_binary();
    buffer input = {0}, output = {0};
    json_append_to(&input, request, JSON_COMPACT);
    string_list environment = process_environment_for_engine();
    process_options options = {.arguments = (const char *const[]){program, "silicon", command, NULL},
                               .environment = (const char *const *)environment.items,
                               .input = input.data,
                               .input_size = input.size,
                               .on_output = process_collect,
                               .on_errors = process_discard,
                               .context = &output,
                               .timeout_ms = timeout_ms};
    process_result ended;
    *result = NULL;
    hearth_status status = process_run(&options, &ended, error);
    if (status == HEARTH_OK && ended.timed_out)
        status = FAIL(error, HEARTH_ENGINE_FAILED, "it gave no answer in %s", duration_text((double)timeout_ms).text);
    else if (status == HEARTH_OK && ended.signal)
        status = FAIL(error, HEARTH_ENGINE_FAILED, "it crashed (signal %d)", ended.signal);
    else if (status == HEARTH_OK)
        status = read_answer(&output, result, error);
    string_list_free(&environment);
    buffer_free(&output);
    buffer_free(&input);
    free(program);
    return status;
}

hearth_status child_serve(child_fn run, hearth_error *error) {
    buffer text = {0};
    json_t *request = NULL, *result = NULL;
    hearth_error reason = {0};
    hearth_status status = file_read_stream(STREAM_INPUT, "the request", MIB, &text, &reason);
    if (status == HEARTH_OK)
        status = json_parse(buffer_text(&text), text.size, "the request", &request, &reason);
    if (status == HEARTH_OK)
        status = run(request, &result, &reason);
    json_t *answer = status == HEARTH_OK ? json_pack("{s:O}", "result", result)
                                         : json_pack("{s:o}", "error", json_from_error(&reason));
    buffer_resize(&text, 0);
    buffer_puts(&text, ANSWER_MARK);
    json_append_to(&text, answer, JSON_COMPACT);
    buffer_putc(&text, '\n');
    int written = stream_write(STREAM_OUTPUT, text.data, text.size);
    json_decref(answer);
    json_decref(result);
    json_decref(request);
    buffer_free(&text);
    return written < 0 ? FAIL_SYSTEM(error, written, "cannot answer") : HEARTH_OK;
}
