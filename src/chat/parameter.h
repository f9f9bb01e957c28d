/* The XML protocol writes a string bare and any other value as JSON, so only the schema tells 12 from "12". */
#pragma once

#include "base/json.h"

#define PARAMETER_END "\n</parameter>"

/* Whether values of this schema are written bare. Strings with a pattern are not: JSON's grammar enforces it. */
bool parameter_is_bare(const json_t *schema);
/* `schema` may be NULL. */
json_t *parameter_value(const json_t *schema, const char *text, size_t size);
