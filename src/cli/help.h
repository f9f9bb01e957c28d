#pragma once

#include "cli/command.h"

/* Lists the commands of a group such as "model", or all of them for NULL. */
void help_print_commands(const char *group);
void help_print_command(const cli_command *command);
/* "NAME ARGUMENTS" */
NEVER_NULL char *help_synopsis(const cli_command *command);
/* Such as "--model NAME (-m)". */
NEVER_NULL char *help_option_term(const cli_option *option);
