#include "base/text.h"
#include "cli/command.h"
#include "models/acquire.h"

static hearth_status remove_one(const char *name, bool quiet, json_t *ids, hearth_error *error) {
    model_list removed;
    hearth_status status = models_remove(name, &removed, error);
    for (size_t i = 0; i < removed.count && status == HEARTH_OK; i++) {
        json_array_append_new(ids, json_from_text(removed.items[i].id));
        if (!quiet)
            cli_print("removed %s (%s)\n", removed.items[i].id, size_text(removed.items[i].bytes).text);
    }
    if (status == HEARTH_OK && removed.count == 0 && !quiet)
        cli_print("removed the files of %s\n", name);
    model_list_free(&removed);
    return status;
}

static hearth_status run(cli_call *call, hearth_error *error) {
    json_t *ids = json_array(), *result = json_pack("{s:o}", "removed", ids);
    hearth_status status = HEARTH_OK;
    for (size_t i = 0; i < call->argument_count && status == HEARTH_OK; i++)
        status = remove_one(call->arguments[i], call->json, ids, error);
    if (status == HEARTH_OK && call->json)
        cli_print_json(result);
    json_decref(result);
    return status;
}

const cli_command command_model_rm = {
    .name = "model rm",
    .usage = "NAME[:FORMAT][:WEIGHTS]...",
    .summary = "Delete installed models; a bare name takes all its formats",
    .min_arguments = 1,
    .max_arguments = SIZE_MAX,
    .shared = CLI_JSON,
    .run = run,
};
