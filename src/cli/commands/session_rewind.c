#include "base/file.h"
#include "cli/converse.h"

#include <inttypes.h>

static hearth_status drop_turns(const cli_call *call, sqlite3 *store, int64_t id, hearth_error *error) {
    json_t *conversation = NULL;
    TRY(conversation_get(store, id, &conversation, error));
    int64_t count = json_integer_at(conversation, "turn_count", 0);
    int64_t kept = 0;
    hearth_status status = turns_to_keep(call, "to", count - 1, conversation, &kept, error);
    if (status == HEARTH_OK)
        status = conversation_rewind(store, id, kept, error);
    json_object_set_new(conversation, "turn_count", json_integer(kept));
    if (status == HEARTH_OK && call->json)
        cli_print_json(conversation);
    else if (status == HEARTH_OK)
        cli_print("Conversation %" PRId64 " keeps %" PRId64 " of its %" PRId64 " turns.\n", id, kept, count);
    json_decref(conversation);
    return status;
}

static hearth_status lock_and_drop(const cli_call *call, sqlite3 *store, const json_t *conversation,
                                   hearth_error *error) {
    int64_t id = json_integer_at(conversation, "id", 0);
    uv_file lock = -1;
    TRY(conversation_lock(id, &lock, error));
    hearth_status status = drop_turns(call, store, id, error);
    file_close(lock);
    return status;
}

static hearth_status run(cli_call *call, hearth_error *error) { return with_conversation(call, lock_and_drop, error); }

const cli_command command_session_rewind = {
    .name = "session rewind",
    .usage = "ID",
    .summary = "Drop a conversation's last turn, or all after --to",
    .min_arguments = 1,
    .max_arguments = 1,
    .shared = CLI_JSON,
    .options = (const cli_option[]){{"to", 0, CLI_COUNT, "TURN", "the last turn to keep"}, {0}},
    .run = run,
};
