/* What an engine says of itself, without a model. */
#pragma once

#include "base/json.h"

/* The engine's `describe`, with "model_formats" and "capabilities" added. This starts its drivers. */
hearth_status runtime_description(const char *name, json_t **description, hearth_error *error);
/* The listed device of that name, in any case, or NULL. */
const json_t *runtime_device_named(const json_t *description, const char *name);
