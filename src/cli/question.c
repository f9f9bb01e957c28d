#include "cli/question.h"

#include "workspace/workspace.h"

#include <string.h>

static hearth_status add_question(const cli_call *call, json_t *request, hearth_error *error) {
    buffer question = {0};
    for (size_t i = 0; i < call->argument_count; i++)
        buffer_format(&question, "%s%s", i ? " " : "", call->arguments[i]);
    bool blank = strspn(buffer_text(&question), " \t\r\n") == question.size;
    if (!blank)
        json_object_set_new(request, "question", json_from_bytes(question.data, question.size));
    buffer_free(&question);
    return blank && call->argument_count ? FAIL(error, HEARTH_INVALID, "the question is empty") : HEARTH_OK;
}

hearth_status question_request(const cli_call *call, const char *op, json_t **request, hearth_error *error) {
    char *root = NULL;
    TRY(workspace_find_root(".", &root, error));
    *request = json_pack("{s:s, s:s, s:O}", "op", op, "root", root, "target", call->target);
    hearth_status status = *request ? add_question(call, *request, error)
                                    : FAIL(error, HEARTH_INVALID, "the path %s is not UTF-8; rename the folder", root);
    json_object_update(*request, call->generation);
    free(root);
    return status;
}
