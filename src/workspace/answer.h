#pragma once

#include "workspace/prompt/plan.h"

/* Runs a plan's prompt, and then the tools that the model calls, until it has answered. `started` is the clock_ms at
 * which the request came. The result is ask.h's. */
hearth_status answer_run(plan *p, double started, reply_emit_fn emit, void *context, json_t **result,
                         hearth_error *error);
