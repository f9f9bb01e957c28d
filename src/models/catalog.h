/* share/hearth/catalog.json: the models that Hearth knows by name, best first. */
#pragma once

#include "base/json.h"

/* An array of entries. */
hearth_status catalog_load(json_t **catalog, hearth_error *error);
/* The entry's place, or the catalog's size when it has no such name. */
size_t catalog_rank(const json_t *catalog, const char *name);
/* Whether `model pull` without a name may take the entry on a machine of this size. */
bool catalog_suits(const json_t *entry, uint64_t memory_bytes, unsigned cores);
