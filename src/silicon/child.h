/* Work that starts drivers runs in a child process, so that a crash or a hang is only an error. */
#pragma once

#include "base/json.h"

/* Runs this program's hidden command `silicon COMMAND`, which must call child_serve. */
hearth_status child_call(const char *command, const json_t *request, uint64_t timeout_ms, json_t **result,
                         hearth_error *error);

typedef hearth_status (*child_fn)(const json_t *request, json_t **result, hearth_error *error);
hearth_status child_serve(child_fn run, hearth_error *error);
