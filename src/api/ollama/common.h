#pragma once

#include "api/fields.h"
#include "api/routes.h"

/* In RFC 3339. */
json_t *ollama_time(int64_t unix_seconds);
