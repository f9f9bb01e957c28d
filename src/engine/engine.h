/* Engine modules: found in lib/hearth/engines, or in $HEARTH_ENGINES, and never unloaded. */
#pragma once

#include "base/memory.h"
#include "hearth_engine.h"

/* The installed modules, sorted, without loading any. */
void engine_names(string_list *names);
/* HEARTH_NOT_FOUND names the module or the library that is missing. */
hearth_status engine_load(const char *name, const hearth_engine **engine, hearth_error *error);
/* The engine called `name`, or with NULL the first that recognises the path. */
hearth_status engine_for_path(const char *path, const char *name, const hearth_engine **engine, hearth_error *error);
/* Refuses a model description that breaks the contract. */
hearth_status engine_check_info(const hearth_engine *engine, const hearth_engine_model_info *info, hearth_error *error);
