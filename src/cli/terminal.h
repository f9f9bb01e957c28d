/* Signals and output, beyond what command.h gives every command. */
#pragma once

#include "cli/command.h"

/* Catches Ctrl-C and SIGTERM, and ignores SIGPIPE. */
void terminal_start(void);
/* Clears the progress line. Gives the libuv code of the first failed write to stdout, or 0. */
int terminal_finish(void);
/* The signal that interrupted, or 0. */
int terminal_signal(void);
/* After a Ctrl-C that only ended one step. */
void terminal_forget_interrupt(void);

typedef enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_GREEN, STYLE_YELLOW, STYLE_CYAN } style;

/* Shows any bytes on stdout or stderr. Colours go only to a terminal, and not under NO_COLOR. */
void terminal_show(int stream, style look, const char *text, size_t size);
void terminal_print(int stream, style look, const char *format, ...) PRINTF_LIKE(3);
/* Asks on stderr; the user's Enter ends the line. */
void terminal_prompt(const char *format, ...) PRINTF_LIKE(1);
/* For a command that prints many values: one a line. */
void terminal_print_json_line(const json_t *value);
/* Ends a line that was left open. */
void terminal_end_line(int stream);
/* Bytes as they are, for output that another program wrote or will read. False once the stream has gone. */
bool terminal_pass(int stream, const char *data, size_t size);
