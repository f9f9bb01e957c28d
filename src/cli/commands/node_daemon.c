#include "cli/command.h"
#include "node/server.h"

static hearth_status run(cli_call *call, hearth_error *error) {
    (void)call;
    return node_run_background(cli_interrupted, error);
}

const cli_command command_node_daemon = {
    .name = "node daemon", .usage = "", .summary = "Run the node in the background", .hidden = true, .run = run};
