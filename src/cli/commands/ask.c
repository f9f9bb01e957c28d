#include "cli/answer.h"
#include "cli/input.h"
#include "cli/question.h"

static hearth_status run(cli_call *call, hearth_error *error) {
    json_t *request = NULL;
    json_t *result = NULL;
    hearth_status status = question_request(call, "ask", &request, error);
    if (status == HEARTH_OK)
        status = input_add_log(call, request, error);
    if (status == HEARTH_OK)
        status = answer_get(request, (answer_options){.display = call->json ? ANSWER_COUNTED : ANSWER_STREAMED},
                            &result, error);
    if (status == HEARTH_OK) {
        json_object_del(result, "turn");
        if (call->json)
            cli_print_json(result);
        answer_summarise(result);
    }
    json_decref(result);
    json_decref(request);
    return status;
}

const cli_command command_ask = {
    .name = "ask",
    .usage = "QUESTION",
    .summary = "Answer a question from the workspace; piped input joins as a log",
    .min_arguments = 1,
    .max_arguments = SIZE_MAX,
    .shared = CLI_TARGET | CLI_GENERATION | CLI_JSON,
    .options = (const cli_option[]){LOG_OPTIONS, {0}},
    .run = run,
};
