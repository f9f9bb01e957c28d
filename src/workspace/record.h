/* What the user chose for a workspace: workspace.json in its data folder. */
#pragma once

#include "base/json.h"
#include "base/path.h"

/* The folder of that kind for the workspace. Nothing is made. */
NEVER_NULL char *record_folder(home_kind kind, const char *root);
/* {"version", "root", "pins": [name], "map_tokens"?, "code_tokens"?}; without pins if there is no file yet. */
hearth_status record_load(const char *root, json_t **record, hearth_error *error);
bool pins_have(const json_t *pins, const char *name);
typedef hearth_status (*record_change_fn)(json_t *record, const char *root, const void *context, hearth_error *error);
/* Loads, changes and saves under a lock. After a failure the file is as it was. */
hearth_status record_update(const char *root, record_change_fn change, const void *context, hearth_error *error);
