/* Which device runs a model, and with which kind of attention. */
#pragma once

#include "base/json.h"

typedef struct route {
    const char *device; /* OpenVINO's name, inside the list of present devices */
    const char *device_class;
    bool paged; /* Hearth holds the KV cache; otherwise it is the model's own state */
} route;

typedef LIST(route) route_list;

/* "cpu", "gpu" or "npu"; NULL for a device that Hearth does not use. */
const char *route_class(const char *device);
/* Lists the routes to try, best first. `attention` is "auto", "paged", "stateful" or "sparse". What was asked for by
 * name is never replaced: if it is absent or impossible, that is an error. */
hearth_status routes_plan(const char *wanted, const char *attention, const json_t *present, route_list *routes,
                          hearth_error *error);
