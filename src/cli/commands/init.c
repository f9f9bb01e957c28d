#include "cli/answer.h"
#include "workspace/workspace.h"

#include "base/text.h"

static void print_summary(json_t *summary) {
    cli_print("%s: %lld files and %lld symbols, indexed in %s\n", json_text_at(summary, "root", ""),
              (long long)json_integer_at(summary, "files", 0), (long long)json_integer_at(summary, "symbols", 0),
              duration_text(json_number_at(summary, "ms", 0)).text);
    const char *reason = NULL;
    json_t *count = NULL;
    json_object_foreach (json_object_get(summary, "left_out"), reason, count)
        cli_print("  left out: %lld (%s)\n", (long long)json_integer_value(count), reason);
}

static bool show_progress(size_t done, size_t total, void *root) {
    char *text = indexing_text(root, done, total);
    cli_progress("%s", text);
    free(text);
    return !cli_interrupted();
}

static hearth_status run(cli_call *call, hearth_error *error) {
    char *root = NULL;
    TRY(workspace_find_root(".", &root, error));
    json_t *budgets = json_pack("{s:O*, s:O*}", "map_tokens", json_object_get(call->options, "map-tokens"),
                                "code_tokens", json_object_get(call->options, "code-tokens"));
    json_t *summary = NULL;

    hearth_status status = workspace_init(root, budgets, show_progress, root, &summary, error);
    if (status == HEARTH_OK)
        (call->json ? cli_print_json(summary) : print_summary(summary));
    json_decref(summary);
    json_decref(budgets);
    free(root);
    return status;
}

static const cli_option options[] = {
    {"map-tokens", 0, CLI_COUNT, "N", "size of the repo map (default: by this machine's speed)"},
    {"code-tokens", 0, CLI_COUNT, "N", "code retrieved for each question (default: likewise)"},
    {0},
};

const cli_command command_init = {
    .name = "init",
    .usage = "",
    .summary = "Set this workspace up and index it",
    .shared = CLI_JSON,
    .options = options,
    .run = run,
};
