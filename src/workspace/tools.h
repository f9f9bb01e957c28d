/* The tools with which a model reads and searches for itself. They see the index's files and nothing else. */
#pragma once

#include "workspace/prompt/plan.h"

/* In reply.h's shape. */
json_t *tools_describe(void);
/* The segments that answer one of a result's "tool_calls". A bad call is answered with what is wrong. */
json_t *tools_run(plan *p, const json_t *call, size_t budget);
