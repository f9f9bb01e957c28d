/* What `silicon bench` and `silicon certify` share. */
#pragma once

#include "cli/command.h"

#define MEASURING_ROOT_OPTION                                                                                          \
    {"root", 0, CLI_TEXT, "FOLDER", "read swap and sensors from the proc/ and sys/ in this folder"}

/* Measures, stores and prints. */
hearth_status measuring_run(cli_call *call, bool certifies, hearth_error *error);
void measuring_print_summary(const json_t *report);
