/* The machine as Linux reports it. `root` is the folder that holds proc/, sys/ and etc/: "/" for this machine. */
#pragma once

#include "base/json.h"

/* {"os", "arch", "distribution", "kernel", "board", "compatible", "devices"}; null is what is not reported. */
NEVER_NULL json_t *hardware_read(const char *root);

/* Appends the GPUs and NPUs to an array of devices. */
void hardware_add_accelerators(const char *root, json_t *devices);
NEVER_NULL json_t *hardware_cpu(const char *root);

/* A file's text without the blanks at its end, and with a newline for each NUL; "" if it cannot be read. */
NEVER_NULL char *system_text(const char *folder, const char *name);
/* What follows the label and its '=' or ':' on the first line that has it, without quotes; "" if none has. */
NEVER_NULL char *system_field(const char *text, const char *label);
/* Takes the text over; null for "". */
NEVER_NULL json_t *system_json(char *text);
