/* Jansson reads and writes strings a byte at a time, which for a long prompt takes several milliseconds on each hop.
 * These copy whole runs instead. Use them through json_parse and json_append_to. */
#pragma once

#include "base/json.h"

/* The value that Jansson would give, or NULL for text that is wrong or unusual: Jansson then has the last word. */
json_t *json_fast_parse(const char *text, size_t size);
/* The text that Jansson would give with JSON_COMPACT. */
void json_fast_append(buffer *out, const json_t *value);
