#include "cli/measuring.h"

static hearth_status run(cli_call *call, hearth_error *error) { return measuring_run(call, false, error); }

static const cli_option options[] = {MEASURING_ROOT_OPTION, {0}};

const cli_command command_silicon_bench = {
    .name = "silicon bench",
    .usage = "",
    .summary = "Measure a model's speed, reuse and failure cases at one context",
    .shared = CLI_TARGET | CLI_JSON,
    .options = options,
    .run = run,
};
