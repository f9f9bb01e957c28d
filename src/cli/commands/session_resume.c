#include "cli/converse.h"

static hearth_status run(cli_call *call, hearth_error *error) { return with_conversation(call, converse, error); }

const cli_command command_session_resume = {
    .name = "session resume",
    .usage = "[ID]",
    .summary = "Go on with a conversation; by default the workspace's latest",
    .max_arguments = 1,
    .shared = CLI_TARGET | CLI_GENERATION | CLI_JSON,
    .options = converse_options,
    .run = run,
};
