/* What this machine has, and what the engines can do with it (docs/silicon.md). */
#pragma once

#include "base/json.h"

/* Hardware is read under `root`; engines are asked on this machine, each in a child process. */
hearth_status probe_run(const char *root, json_t **probe, hearth_error *error);
/* What the child of `silicon describe` does: {"backend"} gives that engine's description. */
hearth_status probe_describe(const json_t *request, json_t **result, hearth_error *error);
