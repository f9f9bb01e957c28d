/* What the readers of /proc and /sys share. */
#pragma once

#include "silicon/hardware.h"

/* Appends the GPUs and NPUs to an array of devices. */
void hardware_add_accelerators(const char *root, json_t *devices);

/* A file's text without the blanks at its end, and with a newline for each NUL; "" if it cannot be read. */
NEVER_NULL char *system_text(const char *folder, const char *name);
/* What follows the label and its '=' or ':' on the first line that has it, without quotes; "" if none has. */
NEVER_NULL char *system_field(const char *text, const char *label);
