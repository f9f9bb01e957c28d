/* Small additions to Jansson. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* A string from any bytes, with U+FFFD for those that are not UTF-8. */
json_t *json_from_bytes(const char *data, size_t size);
/* The same for a C string; null for NULL. */
json_t *json_from_text(const char *text);
/* An array from a list that ends with NULL. */
json_t *json_from_texts(const char *const *texts);

/* Each gives `otherwise` when the key is absent or has another type. */
const char *json_text_at(const json_t *object, const char *key, const char *otherwise);
int64_t json_integer_at(const json_t *object, const char *key, int64_t otherwise);
double json_number_at(const json_t *object, const char *key, double otherwise);
bool json_flag_at(const json_t *object, const char *key, bool otherwise);

/* `name` says in messages where the text came from. A byte order mark is skipped; see also json_mend.h. */
hearth_status json_parse(const char *text, size_t size, const char *name, json_t **value, hearth_error *error);
hearth_status json_read_file(const char *path, uint64_t limit, json_t **value, hearth_error *error);
/* Indented, atomically, durably and for this user alone. */
hearth_status json_write_file(const char *path, const json_t *value, hearth_error *error);
/* `flags` are Jansson's; JSON_COMPACT gives one line. */
void json_append_to(buffer *out, const json_t *value, size_t flags);

/* {"code", "message"}, and "needed" and "available" where the error has counts. */
json_t *json_from_error(const hearth_error *error);
hearth_status json_to_error(const json_t *value, hearth_error *error);
