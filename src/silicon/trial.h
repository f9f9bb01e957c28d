/* The planner's work that loads engines, done in the child of `silicon trial`. The request has a "target" and an "op":
 *   plan     {"plan", "devices"}: plan_json, and the devices that its engine lists
 *   measure  {"profile", "measured", "likeliest"}: the last has the best next tokens at each length */
#pragma once

#include "base/json.h"

hearth_status trial_run(const json_t *request, json_t **result, hearth_error *error);
