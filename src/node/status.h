#pragma once

#include "base/json.h"

/* The part of the status that needs no node: memory, swap and the cache on disk. */
json_t *status_without_node(void);
/* Adds "requests", "hits" and the token counts of a usage to `sum`. */
void status_add_counters(json_t *sum, const json_t *counters);
