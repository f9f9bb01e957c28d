/* The user's settings.json. Nothing in a workspace is ever read as a setting. */
#pragma once

#include "base/json.h"

/* An object, empty when there is no file. An unknown key or a value of the wrong type is refused by name. */
hearth_status settings_load(json_t **settings, hearth_error *error);
/* Changes one key and keeps the rest; takes over `value`, and NULL removes the key. */
hearth_status settings_set(const char *key, json_t *value, hearth_error *error);
