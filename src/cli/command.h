/* A command is one file in commands/ that defines `const cli_command command_FILENAME`; the build lists them. */
#pragma once

#include "base/json.h"

typedef enum cli_value { CLI_FLAG, CLI_TEXT, CLI_COUNT, CLI_NUMBER } cli_value;

typedef struct cli_option {
    const char *name; /* without the dashes */
    char letter;      /* 0 for none */
    cli_value value;
    const char *placeholder; /* such as "FILE"; NULL for a flag */
    const char *help;
} cli_option;

/* The shared options that a command takes. */
enum {
    CLI_TARGET = 1,     /* --model, --profile, --device, --ctx, --threads, --kv-type */
    CLI_GENERATION = 2, /* --temperature, --max-tokens, --seed, --no-cache */
    CLI_JSON = 4,       /* --json; a failure is then also printed as {"error": ...} */
};

typedef struct cli_call {
    const char *const *arguments; /* what is not an option, ending with NULL */
    size_t argument_count;
    json_t *options;    /* the options given, by name: true, a string, an integer or a real */
    json_t *target;     /* model (a path made absolute), profile, device, ctx, threads, kv_type, where given */
    json_t *generation; /* temperature, max_tokens, seed, no_cache, where given */
    bool json;
    int exit_code; /* for a command that succeeds and still exits with another code than 0 */
} cli_call;

typedef struct cli_command {
    const char *name;  /* one or two words, such as "model pull" */
    const char *usage; /* the arguments, such as "PATH..." */
    const char *summary;
    size_t min_arguments, max_arguments;
    unsigned shared;
    const cli_option *options; /* optional; ends with a zeroed one */
    bool hidden;
    bool wraps_program; /* everything from the first argument on is left as it is */
    hearth_status (*run)(cli_call *call, hearth_error *error);
} cli_command;

/* True once the user has pressed Ctrl-C, SIGTERM came or stdout has gone. Return HEARTH_CANCELLED soon; a second
 * signal ends the program at once. */
bool cli_interrupted(void);

/* Results go to stdout and the rest to stderr. Control characters in the arguments are shown, not obeyed. */
void cli_print(const char *format, ...) PRINTF_LIKE(1);
void cli_print_json(const json_t *value);
/* A line on stderr. */
void cli_note(const char *format, ...) PRINTF_LIKE(1);
/* One line on stderr that each call overwrites; seldom repeated when that is no terminal. Other output clears it. */
void cli_progress(const char *format, ...) PRINTF_LIKE(1);
/* Prints an array of rows, each an array of strings, in aligned columns. The first row is the heading. */
void cli_print_table(const json_t *rows);
