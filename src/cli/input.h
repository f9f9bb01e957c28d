/* What the user types or pipes in. Ctrl-C ends every wait here, with HEARTH_CANCELLED. */
#pragma once

#include "cli/command.h"

#define INPUT_LIMIT (16 * MIB)

/* The options of a command that takes a log. */
#define LOG_OPTIONS                                                                                                    \
    {"log", 0, CLI_TEXT, "FILE", "join this file as a log; - waits for standard input however long it takes"},         \
        {"no-log", 0, CLI_FLAG, NULL, "join neither piped input nor the last failed run"}

/* Sets the request's "log" and "use_last_run" from those options and from what is piped in. */
hearth_status input_add_log(const cli_call *call, json_t *request, hearth_error *error);

/* Appends the next message from standard input, without its line end: a line, or all the lines pasted into a terminal.
 * `pending` carries what was read ahead to the next call. *ended is true when there are no more. */
hearth_status input_read_message(buffer *pending, buffer *message, bool *ended, hearth_error *error);

/* Asks on the terminal, even if standard input is a pipe. HEARTH_UNSUPPORTED when there is nobody to ask. */
hearth_status input_confirm(const char *question, bool *agreed, hearth_error *error);
