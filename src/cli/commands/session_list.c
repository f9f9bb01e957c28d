#include "cli/converse.h"
#include "workspace/workspace.h"

#include <inttypes.h>
#include <time.h>

static json_t *local_time(int64_t unix_ms) {
    char text[32] = "";
    time_t seconds = (time_t)(unix_ms / 1000);
    const struct tm *parts = localtime(&seconds);
    return json_stringn(text, parts ? strftime(text, sizeof text, "%Y-%m-%d %H:%M", parts) : 0);
}

static void print_list(const json_t *list, bool with_roots) {
    json_t *rows =
        json_pack("[[sssss*s]]", "ID", "TURNS", "LAST USED", "FROM", with_roots ? "WORKSPACE" : NULL, "FIRST MESSAGE");
    size_t i = 0;
    json_t *entry = NULL;
    json_array_foreach (list, i, entry) {
        int64_t parent = json_integer_at(entry, "parent", 0);
        json_array_append_new(rows, json_pack("[oooos*s]", json_sprintf("%" PRId64, json_integer_at(entry, "id", 0)),
                                              json_sprintf("%" PRId64, json_integer_at(entry, "turn_count", 0)),
                                              local_time(json_integer_at(entry, "updated_ms", 0)),
                                              parent ? json_sprintf("%" PRId64, parent) : json_string("-"),
                                              with_roots ? json_text_at(entry, "root", "") : NULL,
                                              json_text_at(entry, "title", "")));
    }
    cli_print_table(rows);
    json_decref(rows);
}

static hearth_status run(cli_call *call, hearth_error *error) {
    bool all = json_flag_at(call->options, "all", false);
    char *root = NULL;
    if (!all)
        TRY(workspace_find_root(".", &root, error));
    sqlite3 *store = NULL;
    json_t *list = NULL;
    hearth_status status = conversations_open(&store, error);
    if (status == HEARTH_OK)
        status = conversations_list(store, root, &list, error);
    database_close(store);
    free(root);
    TRY(status);
    if (call->json)
        cli_print_json(list);
    else if (json_array_size(list))
        print_list(list, all);
    else
        cli_note("No conversations %s; hearth chat starts one.",
                 all ? "yet" : "in this workspace (--all lists others)");
    json_decref(list);
    return HEARTH_OK;
}

const cli_command command_session_list = {
    .name = "session list",
    .summary = "List the workspace's conversations, the latest first",
    .shared = CLI_JSON,
    .options = (const cli_option[]){{"all", 'a', CLI_FLAG, NULL, "those of every workspace"}, {0}},
    .run = run,
};
