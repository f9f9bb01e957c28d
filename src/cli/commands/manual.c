/* The man page and shell completions, from the command table so that they cannot drift from it. */
#include "base/text.h"
#include "cli/help.h"
#include "cli/options.h"
#include "cli/table.h"

static const cli_command *const *visible_from(const cli_command *const *command) {
    while (*command && (*command)->hidden)
        command++;
    return command;
}

/* Puts a backslash before each of the `special` characters. */
static void append_escaped(buffer *out, const char *text, const char *special) {
    for (; *text; text++)
        buffer_format(out, "%s%c", strchr(special, *text) ? "\\" : "", *text);
}

static void append_roff_line(buffer *out, const char *font, char *text) {
    buffer_format(out, "\\f%s", font);
    append_escaped(out, text, "\\-");
    buffer_puts(out, "\\fR\n");
    free(text);
}

static void write_man_page(buffer *out) {
    buffer_puts(out, ".TH HEARTH 1 \"\" \"hearth " HEARTH_VERSION "\"\n"
                     ".SH NAME\nhearth \\- answer questions about a code workspace with a local model\n"
                     ".SH SYNOPSIS\n.B hearth\n\"QUESTION\" [OPTIONS]\n.br\n.B hearth\nCOMMAND [OPTIONS]\n"
                     ".SH COMMANDS\n");
    for (const cli_command *const *command = visible_from(cli_commands); *command;
         command = visible_from(command + 1)) {
        buffer_puts(out, ".TP\n");
        append_roff_line(out, "B", help_synopsis(*command));
        append_roff_line(out, "R", xformat("%s.", (*command)->summary));
        option_list options = command_options(*command);
        buffer_puts(out, ".RS\n");
        for (size_t i = 0; i < options.count; i++) {
            buffer_puts(out, ".TP 24\n");
            append_roff_line(out, "B", help_option_term(options.items[i]));
            append_roff_line(out, "R", xstrdup(options.items[i]->help));
        }
        buffer_puts(out, ".RE\n");
        free((void *)options.items);
    }
    buffer_puts(out, ".SH ENVIRONMENT\n.TP\n.B HEARTH_HOME\nOne folder for all state, instead of the XDG folders.\n"
                     ".TP\n.B NO_COLOR\nTurns colours off.\n");
}

static void write_bash(buffer *out) {
    buffer_puts(out, "_hearth() {\n    local typed=${COMP_WORDS[COMP_CWORD]} words= name names=(\n");
    for (const cli_command *const *command = visible_from(cli_commands); *command; command = visible_from(command + 1))
        buffer_format(out, "        '%s'\n", (*command)->name);
    buffer_puts(out, "    )\n"
                     "    for name in \"${names[@]}\"; do\n"
                     "        [[ $COMP_CWORD == 1 ]] && words+=\" ${name% *}\"\n"
                     "        [[ $COMP_CWORD == 2 && $name == \"${COMP_WORDS[1]} \"* ]] && words+=\" ${name#* }\"\n"
                     "    done\n"
                     "    [[ $typed == -* ]] && case \"${COMP_WORDS[1]} ${COMP_WORDS[2]} \" in\n");
    for (const cli_command *const *command = visible_from(cli_commands); *command;
         command = visible_from(command + 1)) {
        option_list options = command_options(*command);
        buffer_format(out, "        '%s '*) words='", (*command)->name);
        for (size_t i = 0; i < options.count; i++)
            buffer_format(out, " --%s", options.items[i]->name);
        buffer_puts(out, "' ;;\n");
        free((void *)options.items);
    }
    buffer_puts(out, "    esac\n    COMPREPLY=($(compgen -W \"$words\" -- \"$typed\"))\n}\n"
                     "complete -o default -F _hearth hearth\n");
}

static void end_fish_line(buffer *out, const char *description) {
    buffer_puts(out, " -d '");
    append_escaped(out, description, "\\'");
    buffer_puts(out, "'\n");
}

static void write_fish(buffer *out) {
    buffer_puts(out, "function __hearth_after\n"
                     "    string match -q -- $argv[1] (string join ' ' -- x (commandline -opc)[2..] '')\nend\n");
    for (const cli_command *const *command = visible_from(cli_commands); *command;
         command = visible_from(command + 1)) {
        const char *name = (*command)->name;
        int first = (int)strcspn(name, " ");
        buffer_format(out, "complete -c hearth -f -n '__hearth_after \"x \"' -a %.*s", first, name);
        if (name[first])
            buffer_format(out, "\ncomplete -c hearth -f -n '__hearth_after \"x %.*s \"' -a%s", first, name,
                          name + first);
        end_fish_line(out, (*command)->summary);
        option_list options = command_options(*command);
        for (size_t i = 0; i < options.count; i++) {
            const cli_option *option = options.items[i];
            buffer_format(out, "complete -c hearth -n '__hearth_after \"x %s *\"' -l %s%s", name, option->name,
                          option->value == CLI_FLAG ? "" : " -r");
            end_fish_line(out, option->help);
        }
        free((void *)options.items);
    }
}

static hearth_status run(cli_call *call, hearth_error *error) {
    static const struct {
        const char *name;
        void (*write)(buffer *out);
    } formats[] = {{"man", write_man_page}, {"bash", write_bash}, {"fish", write_fish}};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!text_equals(call->arguments[0], formats[i].name))
            continue;
        buffer text = {0};
        formats[i].write(&text);
        cli_print("%s", buffer_text(&text));
        buffer_free(&text);
        return HEARTH_OK;
    }
    return FAIL(error, HEARTH_INVALID, "the manual comes as man, bash or fish, not \"%s\"", call->arguments[0]);
}

const cli_command command_manual = {
    .name = "manual",
    .usage = "man|bash|fish",
    .summary = "Print the man page, or completions for a shell",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
