/* The engine_options object. */
#pragma once

#include "base/json.h"

typedef struct option_rule {
    const char *key; /* NULL ends a list */
    json_type type;  /* JSON_TRUE for a flag; the values of a JSON_OBJECT must be strings */
} option_rule;

/* Refuses an unknown key, or a value of another type, by name. Release `*options` even after a failure. */
hearth_status options_parse(const char *text, const option_rule *rules, json_t **options, hearth_error *error);
