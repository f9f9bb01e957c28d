#pragma once

#include "base/json.h"

/* The log that workspace_store_run kept, if the command failed in the last half hour; else NULL. */
char *last_run_log(const char *root);
