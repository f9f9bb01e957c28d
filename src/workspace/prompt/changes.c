/* The current text of the regions in which a held file differs from the baseline. */
#include "workspace/prompt/plan.h"

enum { CONTEXT_LINES = 2, JOINED_GAP = 4 };

typedef struct change_writer {
    const plan *plan;
    const held_file *file;
    json_t *changes;
} change_writer;

static int add_region(const git_diff_delta *delta, const git_diff_hunk *hunk, void *context) {
    (void)delta;
    change_writer *writer = context;
    char *remark = xformat(" has changed. This is its current text, which replaces lines %d-%d above:", hunk->old_start,
                           hunk->old_start + MAX(hunk->old_lines, 1) - 1);
    size_t first = (size_t)MAX(hunk->new_start, 1);
    source text = writer->file->text;
    json_array_append_new(writer->changes,
                          segment_of_lines(writer->plan->model, "change", writer->file->name, &text, first,
                                           first + (size_t)hunk->new_lines - 1, remark, "edited since the baseline"));
    free(remark);
    return 0;
}

bool changes_of_file(const plan *p, const held_file *now, const char *before, json_t *changes) {
    git_diff_options options;
    git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    options.flags = GIT_DIFF_FORCE_TEXT;
    options.context_lines = CONTEXT_LINES;
    options.interhunk_lines = JOINED_GAP;
    change_writer writer = {p, now, changes};
    const buffer *text = &now->text.text;
    return git_diff_buffers(before, strlen(before), NULL, buffer_text(text), text->size, NULL, &options, NULL, NULL,
                            add_region, NULL, &writer) == 0;
}
