#include "cli/converse.h"

static hearth_status run(cli_call *call, hearth_error *error) {
    sqlite3 *store = NULL;
    hearth_status status = conversations_open(&store, error);
    if (status == HEARTH_OK)
        status = converse(call, store, NULL, error);
    database_close(store);
    return status;
}

const cli_command command_chat = {
    .name = "chat",
    .summary = "Start a saved conversation about the workspace; each piped line is a message",
    .shared = CLI_TARGET | CLI_GENERATION | CLI_JSON,
    .options = converse_options,
    .run = run,
};
