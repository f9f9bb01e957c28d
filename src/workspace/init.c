#include "base/clock.h"
#include "workspace/index/index.h"
#include "workspace/record.h"
#include "workspace/workspace.h"

static hearth_status set_budgets(json_t *record, const char *root, const void *context, hearth_error *error) {
    (void)root, (void)error;
    static const char *const keys[] = {"map_tokens", "code_tokens"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *value = json_object_get(context, keys[i]);
        (void)(value ? json_object_set(record, keys[i], value) : json_object_del(record, keys[i]));
    }
    return HEARTH_OK;
}

static json_t *summarise(const workspace_index *index, double started) {
    json_int_t symbols = 0;
    for (size_t i = 0; i < index->files.count; i++)
        symbols += index->files.items[i]->symbol_count;
    json_t *left_out = json_object();
    for (size_t i = 0; i < index->left_out.count; i++) {
        const char *reason = exclusion_text(entry_exclusion(index->left_out.items[i]));
        json_object_set_new(left_out, reason, json_integer(json_integer_at(left_out, reason, 0) + 1));
    }
    return json_pack("{s:o, s:b, s:I, s:I, s:o, s:f}", "root", json_from_text(index->root), "git",
                     git_repository_path(index->repository) != NULL, "files", (json_int_t)index->files.count, "symbols",
                     symbols, "left_out", left_out, "ms", clock_ms() - started);
}

hearth_status workspace_init(const char *root, const json_t *budgets, index_progress_fn progress, void *context,
                             json_t **summary, hearth_error *error) {
    double started = clock_ms();
    workspace_index *index = NULL;
    TRY(index_bring_up(root, &index, (index_watcher){progress, context}, error));
    hearth_status status = record_update(root, set_budgets, budgets, error);
    if (status == HEARTH_OK)
        status = database_run(index->database, error, "DELETE FROM speeds", "");
    if (status == HEARTH_OK)
        *summary = summarise(index, started);
    index_release(index);
    return status;
}
