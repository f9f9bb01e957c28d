#include "cli/measuring.h"

static hearth_status run(cli_call *call, hearth_error *error) { return measuring_run(call, true, error); }

static const cli_option options[] = {
    {"no-tasks", 0, CLI_FLAG, NULL, "leave out the coding tasks and the tool calls"},
    MEASURING_ROOT_OPTION,
    {0},
};

const cli_command command_silicon_certify = {
    .name = "silicon certify",
    .usage = "",
    .summary = "Prove what a model does on this machine, at each context up to --ctx",
    .shared = CLI_TARGET | CLI_JSON,
    .options = options,
    .run = run,
};
