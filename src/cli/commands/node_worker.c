#include "cli/command.h"
#include "node/worker.h"

static hearth_status run(cli_call *call, hearth_error *error) {
    (void)call;
    return worker_run(cli_interrupted, error);
}

const cli_command command_node_worker = {
    .name = "node worker", .usage = "", .summary = "Hold one model for the node", .hidden = true, .run = run};
