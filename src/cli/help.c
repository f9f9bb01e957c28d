#include "cli/help.h"

#include "base/text.h"
#include "cli/options.h"
#include "cli/table.h"

enum { TERM_WIDTH = 24 };

char *help_synopsis(const cli_command *command) {
    bool has_usage = command->usage && *command->usage;
    return xformat("%s%s%s", command->name, has_usage ? " " : "", has_usage ? command->usage : "");
}

char *help_option_term(const cli_option *option) {
    char letter[] = {' ', '(', '-', option->letter, ')', '\0'};
    return xformat("--%s%s%s%s", option->name, option->placeholder ? " " : "",
                   option->placeholder ? option->placeholder : "", option->letter ? letter : "");
}

static void print_entry(char *term, const char *meaning) {
    if (strlen(term) > TERM_WIDTH)
        cli_print("  %s\n  %*s  %s\n", term, TERM_WIDTH, "", meaning);
    else
        cli_print("  %-*s  %s\n", TERM_WIDTH, term, meaning);
    free(term);
}

static void print_list(const char *group, size_t words) {
    for (const cli_command *const *command = cli_commands; *command; command++)
        if (!(*command)->hidden && command_words(*command) == words && (!group || command_in_group(*command, group)))
            print_entry(help_synopsis(*command), (*command)->summary);
    cli_print("\n");
}

void help_print_commands(const char *group) {
    if (group) {
        cli_print("Usage: hearth %s COMMAND [OPTIONS]\n\n", group);
    } else {
        cli_print("Hearth answers questions about a code workspace with a model on this machine.\n\n"
                  "Usage: hearth \"QUESTION\" [OPTIONS]\n"
                  "       hearth COMMAND [OPTIONS]\n"
                  "       hearth --version\n\n");
        print_list(NULL, 1);
    }
    print_list(group, 2);
    cli_print("hearth COMMAND --help lists a command's options.\n");
}

void help_print_command(const cli_command *command) {
    bool has_usage = command->usage && *command->usage;
    cli_print("Usage: hearth %s [OPTIONS]%s%s\n\n%s\n\n", command->name, has_usage ? " " : "",
              has_usage ? command->usage : "", command->summary);
    option_list options = command_options(command);
    for (size_t i = 0; i < options.count; i++)
        print_entry(help_option_term(options.items[i]), options.items[i]->help);
    free((void *)options.items);
}
