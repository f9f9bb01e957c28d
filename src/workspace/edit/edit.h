/* Changes to a workspace's files: planned from a model's answer, shown, applied as a whole, and undone. */
#pragma once

#include "base/json.h"

#define EDIT_FILE_LIMIT (16 * MIB)
#define EDIT_UNDO_DEPTH 20

typedef struct file_change {
    char *name;
    bool is_new;
    buffer before, after;
} file_change;

typedef LIST(file_change) edit_changes;
void edit_changes_free(edit_changes *changes);

typedef struct edit_proposal {
    const char *answer; /* in the format of patch.h */
    size_t answer_size;
    const json_t *shown; /* the code that the model saw, each with its "path": completes a name that it cut short */
    int64_t asked_ms;    /* Unix time; a file that changed since is refused with HEARTH_MISMATCH */
} edit_proposal;

/* Writes nothing. Free `changes` even after a failure. */
hearth_status edit_plan(const char *root, const edit_proposal *proposal, edit_changes *changes, hearth_error *error);
/* HEARTH_INVALID if the braces of a source file matched before and no longer do. */
hearth_status edit_check_braces(const edit_changes *changes, hearth_error *error);

/* `origin` is '+', '-' or ' ' for a line of text, '@' for a hunk's heading and 'F' for a file's. */
typedef void (*diff_line_fn)(char origin, const char *text, size_t size, void *context);
/* A unified diff of the text, whatever its encoding and line ends. */
hearth_status edit_diff(const file_change *change, diff_line_fn take, void *context, hearth_error *error);

/* Changes every file or none; HEARTH_MISMATCH if one is no longer as it was planned. */
hearth_status edit_apply(const char *root, const edit_changes *changes, hearth_error *error);
/* Takes the latest edit back, and says in `undone` what it had been. HEARTH_MISMATCH if a file has changed since. */
hearth_status edit_undo(const char *root, edit_changes *undone, hearth_error *error);
/* Takes back an edit, or finishes an undo, that a crash cut off. Applying and undoing do so first. */
hearth_status edit_recover(const char *root, bool *recovered, hearth_error *error);
