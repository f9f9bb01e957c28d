/* Choosing among the routes that `silicon plan` has measured. A route is one artifact on one device. */
#pragma once

#include "models/models.h"

/* Whether the artifact is its format's first in the list. Speed alone must not trade one format's weights for
 * coarser ones. */
bool route_is_candidate(const model_list *matches, size_t index);
/* Whether a device of this name and class is what the target asks for. */
bool route_has_device(const json_t *target, const char *name, const char *device_class);
/* Why a measurement rules its route out, or NULL. */
const char *route_flaw(const json_t *measured);
/* Asks the profile's engine; NULL if it is not stale. The caller frees it. */
char *route_staleness(const json_t *profile);
/* The profile of the fastest route that is exact, fits and is not stale; else NULL. Appends sentences to `reasons`. */
json_t *route_fastest(const json_t *target, const model_list *matches, json_t *reasons);
