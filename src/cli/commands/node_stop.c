#include "cli/command.h"
#include "node/client.h"

static hearth_status run(cli_call *call, hearth_error *error) {
    json_t *request = json_pack("{s:s}", "op", "stop");
    json_t *result = NULL;
    hearth_status status = node_call_until(request, cli_interrupted, &result, error);
    if (status == HEARTH_OK && call->json)
        cli_print_json(result);
    else if (status == HEARTH_OK)
        cli_note("%s", json_flag_at(result, "stopped", false) ? "The node has stopped." : "No node is running.");
    json_decref(result);
    json_decref(request);
    return status;
}

const cli_command command_node_stop = {.name = "node stop",
                                       .usage = "",
                                       .summary = "Write cached state to disk and unload every model",
                                       .shared = CLI_JSON,
                                       .run = run};
