/* From the words after a command to its cli_call. */
#pragma once

#include "cli/command.h"

typedef LIST(const cli_option *) option_list;
/* Its own, then the shared ones that it takes, then --help. Free `items`. */
option_list command_options(const cli_command *command);

/* `words` ends with NULL. Free the call even after a failure. */
hearth_status call_parse(const cli_command *command, const char *const *words, cli_call *call, hearth_error *error);
void call_free(cli_call *call);
