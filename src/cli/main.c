#include "base/os.h"
#include "base/stream.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/options.h"
#include "cli/table.h"
#include "cli/terminal.h"

enum { EXIT_USAGE = 2, EXIT_SIGNALLED = 128, EXIT_BROKEN_PIPE = 141 };

static void report(const hearth_error *error, bool as_json) {
    if (as_json) {
        json_t *value = json_pack("{s:o}", "error", json_from_error(error));
        cli_print_json(value);
        json_decref(value);
    }
    if (stream_is_terminal(STREAM_OUTPUT))
        terminal_end_line(STREAM_OUTPUT);
    cli_note("hearth: %s", error->message);
}

static int run_parsed(const cli_command *command, cli_call *call) {
    hearth_error error = {0};
    hearth_status status = command->run(call, &error);
    if (status == HEARTH_OK)
        return call->exit_code;
    if (terminal_finish() == 0)
        report(&error, call->json);
    return terminal_signal() ? EXIT_SIGNALLED + terminal_signal() : EXIT_FAILURE;
}

static int run_command(const cli_command *command, const char *const *words) {
    cli_call call;
    hearth_error error = {0};
    int exit_code = EXIT_SUCCESS;
    hearth_status status = call_parse(command, words, &call, &error);
    if (json_flag_at(call.options, "help", false)) {
        help_print_command(command);
    } else if (status != HEARTH_OK) {
        report(&error, call.json);
        cli_note("See hearth %s --help.", command->name);
        exit_code = EXIT_USAGE;
    } else {
        exit_code = run_parsed(command, &call);
    }
    call_free(&call);
    return exit_code;
}

static bool asks_for_help(const char *word) { return text_equals(word, "--help") || text_equals(word, "-h"); }

/* A mistyped command must not cost minutes of a model's time. */
static bool is_question(const char *const *words) {
    static const char name_letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.=/";
    if (words[0][strspn(words[0], name_letters)])
        return true;
    size_t count = 0;
    while (words[count] && words[count][0] != '-')
        count++;
    const cli_command *similar = command_suggest(words);
    return count >= 3 && !command_is_group(words[0]) &&
           !(similar && count - command_words(similar) <= similar->max_arguments);
}

static int refuse_unknown(const char *const *words) {
    const cli_command *similar = command_suggest(words);
    bool in_group = words[1] && command_is_group(words[0]);
    if (words[0][0] == '-')
        cli_note("hearth: options such as %s come after the command or the question", words[0]);
    else
        cli_note("hearth: \"%s%s%s\" is not a command", words[0], in_group ? " " : "", in_group ? words[1] : "");
    if (similar)
        cli_note("Did you mean hearth %s?", similar->name);
    else if (in_group)
        cli_note("See hearth %s --help.", words[0]);
    else
        cli_note("See hearth --help, or put a question with hearth ask QUESTION.");
    return EXIT_USAGE;
}

static int show_help(const char *const *words) {
    const cli_command *command = words[0] ? command_find(words) : NULL;
    if (command && !command->hidden)
        help_print_command(command);
    else if (!words[0] || command_is_group(words[0]))
        help_print_commands(words[0]);
    else
        return refuse_unknown(words);
    return EXIT_SUCCESS;
}

static int dispatch(const char *const *words) {
    if (!words[0] || asks_for_help(words[0]) || text_equals(words[0], "help"))
        return show_help(words[0] ? words + 1 : words);
    if (text_equals(words[0], "--version")) {
        cli_print("hearth %s\n", HEARTH_VERSION);
        return EXIT_SUCCESS;
    }
    if (command_is_group(words[0]) && (!words[1] || asks_for_help(words[1])))
        return show_help(words);
    const cli_command *command = command_find(words);
    if (command)
        return run_command(command, words + command_words(command));
    const cli_command *ask = command_find((const char *[]){"ask", NULL});
    return ask && is_question(words) ? run_command(ask, words) : refuse_unknown(words);
}

int main(int count, char **words) {
    os_fix_library_search();
    terminal_start();
    int exit_code = dispatch((const char *const *)words + (count > 0));
    int output_failure = terminal_finish();
    if (output_failure == 0)
        return exit_code;
    if (output_failure == UV_EPIPE)
        return EXIT_BROKEN_PIPE;
    cli_note("hearth: cannot write to standard output: %s", uv_strerror(output_failure));
    return EXIT_FAILURE;
}
