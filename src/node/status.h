#pragma once

#include "base/json.h"

/* The part of the status that needs no node: memory, swap and the cache on disk. */
json_t *status_without_node(void);
