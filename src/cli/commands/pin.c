#include "cli/pins.h"
#include "workspace/workspace.h"

static hearth_status run(cli_call *call, hearth_error *error) {
    char *root = NULL;
    TRY(workspace_find_root(".", &root, error));
    hearth_status status = HEARTH_OK;
    if (call->argument_count > 0)
        status = workspace_pin(root, call->arguments, json_flag_at(call->options, "force", false), error);
    if (status == HEARTH_OK)
        status = cli_print_pins(call, root, error);
    free(root);
    return status;
}

static const cli_option options[] = {{"force", 0, CLI_FLAG, NULL, "pin a file that is named like a secret"}, {0}};

const cli_command command_pin = {
    .name = "pin",
    .usage = "[PATH...]",
    .summary = "Keep files or folders in the hot prefix, and list the pins",
    .max_arguments = SIZE_MAX,
    .shared = CLI_JSON,
    .options = options,
    .run = run,
};
