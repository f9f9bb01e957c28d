/* Runs a program to its end, with no shell in between. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

/* Returning false stops the program. */
typedef bool (*process_output_fn)(const char *data, size_t size, void *context);

typedef struct process_options {
    const char *const *arguments;   /* the program first, ending with NULL; a bare name is looked up on the PATH */
    const char *const *environment; /* NULL inherits */
    const char *folder;             /* NULL inherits */
    const char *input;              /* all of standard input */
    size_t input_size;
    bool inherits_input;
    process_output_fn on_output, on_errors; /* NULL inherits the stream */
    bool merges_errors;                     /* on_output gets both streams, in the order that they were written */
    /* SIGTERM and SIGHUP go on to the program, and have their default action afterwards. A callback's false then only
     * closes its stream, so that the program gets SIGPIPE. */
    bool forwards_signals;
    void *context;
    uint64_t timeout_ms; /* 0 waits for ever */
} process_options;

typedef struct process_result {
    int exit_code, signal;
    bool timed_out, stopped;
} process_result;

/* Fails only when the program cannot be started. */
hearth_status process_run(const process_options *options, process_result *result, hearth_error *error);
static inline bool process_succeeded(const process_result *result) {
    return result->exit_code == 0 && result->signal == 0 && !result->timed_out && !result->stopped;
}
/* This process's environment, ending with NULL, for a child that will load a model. */
string_list process_environment_for_engine(void);
/* For a stream that nobody needs, and for one that goes into the `buffer` given as context (up to 256 MiB). */
bool process_discard(const char *data, size_t size, void *context);
bool process_collect(const char *data, size_t size, void *context);
