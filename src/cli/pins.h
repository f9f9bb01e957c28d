#pragma once

#include "cli/command.h"

/* Lists the workspace's pins, as `pin` and `unpin` do when they are done. */
hearth_status cli_print_pins(const cli_call *call, const char *root, hearth_error *error);
