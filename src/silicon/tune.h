/* Measures a model's routes, so that plan_make can choose among them. */
#pragma once

#include "models/acquire.h"

typedef enum tune_effort {
    TUNE_NONE,       /* only show the plan */
    TUNE_STEPWISE,   /* each route, then threads and grid one after the other on those that are near the best */
    TUNE_EXHAUSTIVE, /* every route with every thread count and grid */
} tune_effort;

/* Stores each route's best settings in its profile. The result is {"plan", "trials"}; a trial has "artifact",
 * "runtime", "device" and "settings", then "measured" or "error". A route that fails is a trial, not a failure. */
hearth_status tune_run(const json_t *target, tune_effort effort, const model_observer *observer, json_t **result,
                       hearth_error *error);
