/* The models that clients may name: the default one and the installed ones, never a path. */
#pragma once

#include "api/server.h"

/* `wanted` is the client's "model", or NULL. The caller frees the name and the node's target. */
hearth_status served_choose(const api_options *options, const json_t *wanted, char **name, json_t **target,
                            hearth_error *error);
/* By name, the default first: {"bytes", "modified_ms", "format", "weights", "id"}. */
hearth_status served_list(const api_options *options, json_t **models, hearth_error *error);
/* The models in memory, as the node's status has them. */
hearth_status served_resident(json_t **models, hearth_error *error);
