/* Runs the recipes in share/hearth/recipes. */
#pragma once

#include "models/acquire.h"
#include "models/installed.h"

/* Converts the safetensors model in `source` into folder->files, for the "format" and "weights" of the record.
 * Sets the record's "tools", and "entry" for a model that is one file. */
hearth_status recipe_run(const model_folder *folder, const char *source, json_t *record, const model_observer *observer,
                         hearth_error *error);
