#include "cli/converse.h"

#include <inttypes.h>

static hearth_status branch(const cli_call *call, sqlite3 *store, const json_t *conversation, hearth_error *error) {
    int64_t kept = 0;
    int64_t id = 0;
    json_t *made = NULL;
    TRY(turns_to_keep(call, "at", json_integer_at(conversation, "turn_count", 0), conversation, &kept, error));
    TRY(conversation_branch(store, json_integer_at(conversation, "id", 0), kept, &id, error));
    TRY(conversation_get(store, id, &made, error));
    if (call->json)
        cli_print_json(made);
    else
        cli_print("%" PRId64 "\n", id);
    cli_note("Branched after turn %" PRId64 ". To go on: hearth session resume %" PRId64, kept, id);
    json_decref(made);
    return HEARTH_OK;
}

static hearth_status run(cli_call *call, hearth_error *error) { return with_conversation(call, branch, error); }

const cli_command command_session_branch = {
    .name = "session branch",
    .usage = "[ID]",
    .summary = "Copy a conversation, to take it another way; prints the new ID",
    .max_arguments = 1,
    .shared = CLI_JSON,
    .options = (const cli_option[]){{"at", 0, CLI_COUNT, "TURN", "the last turn to copy; by default all"}, {0}},
    .run = run,
};
