#include "workspace/edit/edit.h"

#include "workspace/source.h"

#include <git2.h>

typedef struct listener {
    diff_line_fn take;
    void *context;
} listener;

static int on_hunk(const git_diff_delta *delta, const git_diff_hunk *hunk, void *payload) {
    (void)delta;
    const listener *to = payload;
    to->take('@', hunk->header, hunk->header_len, to->context);
    return 0;
}

static int on_line(const git_diff_delta *delta, const git_diff_hunk *hunk, const git_diff_line *line, void *payload) {
    (void)delta, (void)hunk;
    const listener *to = payload;
    /* The other origins carry the remark on a missing last line end, which has no mark before it. */
    bool is_text = strchr("+- ", line->origin);
    char *text = xformat("%.*s%.*s", is_text, &line->origin, (int)line->content_len, line->content);
    to->take(is_text ? line->origin : ' ', text, strlen(text), to->context);
    free(text);
    return 0;
}

hearth_status edit_diff(const file_change *change, diff_line_fn take, void *context, hearth_error *error) {
    source before;
    source after;
    bool is_text = source_from_bytes(buffer_text(&change->before), change->before.size, true, &before) == EXCLUDED_NOT;
    is_text &= source_from_bytes(buffer_text(&change->after), change->after.size, true, &after) == EXCLUDED_NOT;
    char *heading = change->is_new ? xformat("--- /dev/null\n+++ b/%s\n", change->name)
                                   : xformat("--- a/%s\n+++ b/%s\n", change->name, change->name);
    git_diff_options options;
    git_libgit2_init();
    git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    options.flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC;
    hearth_status status = is_text ? HEARTH_OK : FAIL(error, HEARTH_INVALID, "%s would not be text", change->name);
    if (is_text) {
        take('F', heading, strlen(heading), context);
        if (git_diff_buffers(buffer_text(&before.text), before.text.size, change->name, buffer_text(&after.text),
                             after.text.size, change->name, &options, NULL, NULL, on_hunk, on_line,
                             &(listener){take, context}) < 0)
            status = FAIL(error, HEARTH_IO, "cannot compare %s: %s", change->name, git_error_last()->message);
    }
    git_libgit2_shutdown();
    free(heading);
    source_free(&before);
    source_free(&after);
    return status;
}
