#include "base/process.h"
#include "base/stream.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "workspace/workspace.h"

/* As shells have them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

/* Of longer output, this much of its start and at least this much of its end are kept. */
#define KEPT_PART (8 * MIB)

typedef struct capture {
    buffer start, end;
    uint64_t dropped;
} capture;

static bool pass_and_keep(int stream, const char *data, size_t size, capture *log) {
    buffer_append(log->start.size < KEPT_PART ? &log->start : &log->end, data, size);
    if (log->end.size >= 2 * KEPT_PART) {
        buffer_drop_front(&log->end, KEPT_PART);
        log->dropped += KEPT_PART;
    }
    return terminal_pass(stream, data, size);
}

static bool on_output(const char *data, size_t size, void *log) {
    return pass_and_keep(STREAM_OUTPUT, data, size, log);
}
static bool on_errors(const char *data, size_t size, void *log) {
    return pass_and_keep(STREAM_ERRORS, data, size, log);
}

static char *command_text(const char *const *arguments) {
    buffer text = {0};
    for (; *arguments; arguments++) {
        const char *quote = !**arguments || strpbrk(*arguments, " \t\n") ? "'" : "";
        buffer_format(&text, "%s%s%s%s", text.size ? " " : "", quote, *arguments, quote);
    }
    return buffer_take(&text);
}

static hearth_status keep_log(const cli_call *call, const char *root, capture *log, hearth_error *error) {
    if (log->dropped)
        buffer_format(&log->start, "\n[%s of output left out]\n", size_text(log->dropped).text);
    buffer_append(&log->start, buffer_text(&log->end), log->end.size);
    char *command = command_text(call->arguments);
    hearth_status status = workspace_store_run(root, command, call->exit_code, log->start.data, log->start.size, error);
    free(command);
    return status;
}

/* The exit code is the command's, whatever becomes of its log. */
static void finish(cli_call *call, const char *root, const process_result *result, capture *log) {
    hearth_error error = {0};
    call->exit_code = result->signal ? EXIT_SIGNALLED + result->signal : result->exit_code;
    if (keep_log(call, root, log, &error) != HEARTH_OK)
        cli_note("hearth: the output was not kept: %s", error.message);
    else if (call->exit_code && !cli_interrupted() && stream_is_terminal(STREAM_ERRORS))
        cli_note("hearth: exit code %d. Your next question gets this output: hearth \"why does it fail?\"",
                 call->exit_code);
}

static hearth_status run(cli_call *call, hearth_error *error) {
    char *root = NULL;
    TRY(workspace_find_root(".", &root, error));
    capture log = {0};
    process_options options = {.arguments = call->arguments,
                               .inherits_input = true,
                               .on_output = on_output,
                               .on_errors = on_errors,
                               .merges_errors = stream_is_same(STREAM_OUTPUT, STREAM_ERRORS),
                               .forwards_signals = true,
                               .context = &log};
    process_result result;
    hearth_status status = process_run(&options, &result, error);
    if (status == HEARTH_OK) {
        finish(call, root, &result, &log);
    } else {
        cli_note("hearth: %s%s", error->message,
                 strchr(call->arguments[0], ' ') ? "; for a shell's syntax use hearth run -- sh -c '...'" : "");
        call->exit_code = status == HEARTH_NOT_FOUND ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    }
    buffer_free(&log.start);
    buffer_free(&log.end);
    free(root);
    return HEARTH_OK;
}

const cli_command command_run = {
    .name = "run",
    .usage = "-- COMMAND...",
    .summary = "Run a command; if it fails, the next question gets its output",
    .min_arguments = 1,
    .max_arguments = SIZE_MAX,
    .wraps_program = true,
    .run = run,
};
