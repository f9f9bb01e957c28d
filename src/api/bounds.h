/* The limits that docs/http-api.md states. */
#pragma once

#include "base/memory.h"

#define API_MAX_BODY (16 * MIB)
/* For all requests together. A JSON value counts as API_VALUE_BYTES more, for what it takes once parsed. */
#define API_MAX_BODIES (128 * MIB)
#define API_VALUE_BYTES 32
#define API_MAX_NESTING 64
#define API_MAX_VALUES 500000
#define API_MAX_OBJECTS 50000
#define API_MAX_CONNECTIONS 256
#define API_MAX_QUEUE 64
#define API_MAX_UNREAD (16 * MIB)
#define API_IDLE_SECONDS 120

#define API_KEEP_ALIVE_MS 2000
/* How long the headers are held back, so that a failure can still have its own status. */
#define API_PATIENCE_MS 60000
