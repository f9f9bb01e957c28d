#include "cli/pins.h"
#include "workspace/workspace.h"

static hearth_status run(cli_call *call, hearth_error *error) {
    char *root = NULL;
    TRY(workspace_find_root(".", &root, error));
    hearth_status status = workspace_unpin(root, call->arguments, error);
    if (status == HEARTH_OK)
        status = cli_print_pins(call, root, error);
    free(root);
    return status;
}

const cli_command command_unpin = {
    .name = "unpin",
    .usage = "PATH...",
    .summary = "Take pins away; a folder takes all pins in it",
    .min_arguments = 1,
    .max_arguments = SIZE_MAX,
    .shared = CLI_JSON,
    .run = run,
};
