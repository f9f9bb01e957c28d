#include "base/file.h"
#include "cli/converse.h"
#include "node/client.h"

/* The state goes first: while the conversation is there, a failed removal can be repeated. */
static hearth_status remove_one(sqlite3 *store, const json_t *conversation, hearth_error *error) {
    int64_t id = json_integer_at(conversation, "id", 0);
    uv_file lock = -1;
    TRY(conversation_lock(id, &lock, error));
    json_t *request = json_pack("{s:s, s:O}", "op", "forget", "owner", json_object_get(conversation, "owner"));
    hearth_status status = node_call(request, NULL, NULL, NULL, error);
    if (status == HEARTH_OK)
        status = conversation_remove(store, id, error);
    json_decref(request);
    file_close(lock);
    return status;
}

/* One wrong id among them removes nothing. */
static hearth_status remove_all(const cli_call *call, sqlite3 *store, json_t *found, hearth_error *error) {
    for (size_t i = 0; i < call->argument_count; i++) {
        json_t *conversation = NULL;
        TRY(conversation_find(store, call->arguments[i], &conversation, error));
        json_array_append_new(found, conversation);
    }
    for (size_t i = 0; i < call->argument_count; i++) {
        TRY(remove_one(store, json_array_get(found, i), error));
        cli_note("Removed conversation %s and its cached state.", call->arguments[i]);
    }
    if (call->json)
        cli_print_json(found);
    return HEARTH_OK;
}

static hearth_status run(cli_call *call, hearth_error *error) {
    sqlite3 *store = NULL;
    json_t *found = json_array();
    hearth_status status = conversations_open(&store, error);
    if (status == HEARTH_OK)
        status = remove_all(call, store, found, error);
    json_decref(found);
    database_close(store);
    return status;
}

const cli_command command_session_rm = {
    .name = "session rm",
    .usage = "ID...",
    .summary = "Remove conversations and their cached state",
    .min_arguments = 1,
    .max_arguments = SIZE_MAX,
    .shared = CLI_JSON,
    .run = run,
};
