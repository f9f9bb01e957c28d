/* The machine as its system reports it. `root` is the folder that holds proc/, sys/ and etc/: "/" for this machine.
 * Only Linux reads it. */
#pragma once

#include "base/json.h"

/* {"os", "arch", "distribution", "kernel", "board", "compatible", "devices"}; null is what is not reported. */
NEVER_NULL json_t *hardware_read(const char *root);
NEVER_NULL json_t *hardware_cpu(const char *root);

/* Takes the text over; null for "". */
NEVER_NULL json_t *system_json(char *text);
