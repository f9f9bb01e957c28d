#include "cli/model_order.h"

static hearth_status run(cli_call *call, hearth_error *error) { return model_order_run(call, false, error); }

static const cli_option options[] = {
    MODEL_ORDER_OPTIONS,
    {"folder", 0, CLI_TEXT, "PATH", "the repository's folder that holds the model"},
    {0},
};

const cli_command command_model_pull = {
    .name = "model pull",
    .usage = "[NAME|OWNER/REPOSITORY]",
    .summary = "Download a model; without a name, the best that suits this machine",
    .max_arguments = 1,
    .shared = CLI_JSON,
    .options = options,
    .run = run,
};
