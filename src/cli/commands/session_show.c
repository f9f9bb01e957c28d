#include "cli/converse.h"

static hearth_status show(const cli_call *call, sqlite3 *store, const json_t *conversation, hearth_error *error) {
    json_t *turns = NULL;
    TRY(conversation_turns(store, json_integer_at(conversation, "id", 0), &turns, error));
    json_t *whole = json_deep_copy(conversation);
    json_object_set_new(whole, "turns", turns);
    if (call->json)
        cli_print_json(whole);
    else
        print_turns(turns, 0);
    json_decref(whole);
    return HEARTH_OK;
}

static hearth_status run(cli_call *call, hearth_error *error) { return with_conversation(call, show, error); }

const cli_command command_session_show = {
    .name = "session show",
    .usage = "[ID]",
    .summary = "Print a conversation with its turns numbered",
    .max_arguments = 1,
    .shared = CLI_JSON,
    .run = run,
};
