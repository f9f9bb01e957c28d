/* Counters of this process, for Prometheus. Safe from any thread. */
#pragma once

#include "api/exchange.h"

/* `path` is a route's, and is kept. */
void metrics_count_response(const char *path, unsigned status);
/* `result` is NULL after a failure, and `first_output_ms` 0 when nothing came. */
void metrics_count_reply(hearth_status outcome, const json_t *result, double first_output_ms);
/* Adds to the number of admitted requests for a model that have not ended, and returns the sum. */
int metrics_add_active(int change);

hearth_status metrics_write(exchange *call);
