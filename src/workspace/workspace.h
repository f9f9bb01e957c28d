/* What commands and the node ask of a workspace without a model. A workspace is named by its root, which is absolute
 * and has no links in it; a "name" is a path relative to the root, with / between its parts. */
#pragma once

#include "base/json.h"

/* The nearest folder at or above `folder` that holds .git or was set up with workspace_init; else `folder`. */
hearth_status workspace_find_root(const char *folder, char **root, hearth_error *error);
/* Told now and then while many files are read, and before that, with a `total` of 0, while they are being found.
 * Returning false cancels, and keeps what was read. */
typedef bool (*index_progress_fn)(size_t done, size_t total, void *context);
/* Records the folder as a workspace and brings its index up to date. Writes nothing inside it.
 * `budgets` may have "map_tokens" and "code_tokens"; the others are sized afresh at the next question.
 * `summary` is {"root", "git", "files", "symbols", "left_out": {REASON: count}, "ms"}. */
hearth_status workspace_init(const char *root, const json_t *budgets, index_progress_fn progress, void *context,
                             json_t **summary, hearth_error *error);
/* A folder outside the workspace for what is kept about it, made for this user alone. */
hearth_status workspace_data_folder(const char *root, char **folder, hearth_error *error);

/* Pins are names of files or folders, in the order that they were pinned. `paths` are as the user typed them, and
 * end with NULL; if one is refused, nothing changes. A secret is pinned only with `force`. */
hearth_status workspace_pins(const char *root, string_list *names, hearth_error *error);
hearth_status workspace_pin(const char *root, const char *const *paths, bool force, hearth_error *error);
hearth_status workspace_unpin(const char *root, const char *const *paths, hearth_error *error);

/* Where to read or write `name`, which may come from a model. HEARTH_DENIED if it is absolute, leaves the root, lies
 * in .git, passes through a link or is named like a secret. The file and its folders need not exist. */
hearth_status workspace_safe_path(const char *root, const char *name, char **path, hearth_error *error);

/* Keeps the output of `hearth run`, replacing the last. If the command failed, questions of the next half hour get
 * it as their log. Pass all of the output, up to WORKSPACE_MAX_LOG: it is condensed later. */
#define WORKSPACE_MAX_LOG (64 * MIB)
hearth_status workspace_store_run(const char *root, const char *command, int exit_code, const char *output, size_t size,
                                  hearth_error *error);

/* Whether a file or folder is left out by its name. Reopen after a .gitignore changes. */
typedef struct workspace_ignores workspace_ignores;
NEVER_NULL workspace_ignores *workspace_ignores_open(const char *root);
bool workspace_ignored(workspace_ignores *ignores, const char *name, bool is_folder);
void workspace_ignores_close(workspace_ignores *ignores);
