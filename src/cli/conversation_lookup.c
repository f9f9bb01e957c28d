#include "base/stream.h"
#include "base/text.h"
#include "cli/converse.h"
#include "cli/terminal.h"
#include "workspace/workspace.h"

#include <inttypes.h>

enum { LOCK_RETRY_MS = 20 };

static hearth_status find_latest(sqlite3 *store, json_t **conversation, hearth_error *error) {
    char *root = NULL;
    json_t *list = NULL;
    TRY(workspace_find_root(".", &root, error));
    hearth_status status = conversations_list(store, root, &list, error);
    *conversation = json_incref(json_array_get(list, 0));
    if (status == HEARTH_OK && !*conversation)
        status = FAIL(error, HEARTH_NOT_FOUND, "%s has no conversation yet; start one with hearth chat", root);
    json_decref(list);
    free(root);
    return status;
}

hearth_status conversation_find(sqlite3 *store, const char *typed_id, json_t **conversation, hearth_error *error) {
    if (!typed_id)
        return find_latest(store, conversation, error);
    if (!*typed_id || typed_id[strspn(typed_id, "0123456789")])
        return FAIL(error, HEARTH_INVALID, "\"%s\" is no conversation's number; see hearth session list", typed_id);
    return conversation_get(store, strtoll(typed_id, NULL, 10), conversation, error);
}

hearth_status with_conversation(const cli_call *call, conversation_fn act, hearth_error *error) {
    sqlite3 *store = NULL;
    json_t *conversation = NULL;
    hearth_status status = conversations_open(&store, error);
    if (status == HEARTH_OK)
        status = conversation_find(store, call->arguments[0], &conversation, error);
    if (status == HEARTH_OK)
        status = act(call, store, conversation, error);
    json_decref(conversation);
    database_close(store);
    return status;
}

hearth_status conversation_lock(int64_t id, uv_file *lock, hearth_error *error) {
    for (;;) {
        hearth_status status = conversation_try_lock(id, lock, error);
        if (status != HEARTH_BUSY)
            return status;
        if (cli_interrupted())
            return FAIL(error, HEARTH_CANCELLED, "interrupted");
        cli_progress("Waiting for another terminal's turn in conversation %" PRId64, id);
        uv_sleep(LOCK_RETRY_MS);
    }
}

hearth_status turns_to_keep(const cli_call *call, const char *option, int64_t otherwise, const json_t *conversation,
                            int64_t *kept, hearth_error *error) {
    int64_t count = json_integer_at(conversation, "turn_count", 0);
    *kept = json_integer_at(call->options, option, MAX(otherwise, 0));
    if (*kept > count)
        return FAIL(error, HEARTH_INVALID, "conversation %" PRId64 " has no turn %" PRId64 ": it has %" PRId64,
                    json_integer_at(conversation, "id", 0), *kept, count);
    return HEARTH_OK;
}

void print_turns(const json_t *turns, size_t first) {
    for (size_t i = first; i < json_array_size(turns); i++) {
        const json_t *turn = json_array_get(turns, i);
        const json_t *answer = json_object_get(turn, "answer");
        terminal_print(STREAM_OUTPUT, STYLE_BOLD, "%zu> %s\n", i + 1, json_text_at(turn, "question", ""));
        terminal_show(STREAM_OUTPUT, STYLE_PLAIN, json_string_value(answer), json_string_length(answer));
        terminal_end_line(STREAM_OUTPUT);
        if (!json_flag_at(turn, "complete", false))
            terminal_print(STREAM_OUTPUT, STYLE_YELLOW, "(%s)\n", json_is_string(answer) ? "interrupted" : "no answer");
        cli_print("\n");
    }
}
