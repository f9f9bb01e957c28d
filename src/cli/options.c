#include "cli/options.h"

#include "base/file.h"
#include "base/os.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/table.h"

typedef struct shared_option {
    cli_option option;
    unsigned group;
    const char *key; /* in the call's `target` or `generation` */
    double least, most;
} shared_option;

static const shared_option shared_options[] = {
    {{"model", 'm', CLI_TEXT, "NAME|PATH", "an installed model, or a model file"}, CLI_TARGET, "model", 0, 0},
    {{"profile", 0, CLI_TEXT, "ID", "run on this profile"}, CLI_TARGET, "profile", 0, 0},
    {{"device", 0, CLI_TEXT, "DEVICE", "run on this device"}, CLI_TARGET, "device", 0, 0},
    {{"ctx", 0, CLI_COUNT, "TOKENS", "the size of the context"}, CLI_TARGET, "ctx", 1, 1 << 24},
    {{"threads", 0, CLI_COUNT, "N", "CPU threads for the engine"}, CLI_TARGET, "threads", 1, 512},
    {{"kv-type", 0, CLI_TEXT, "TYPE", "how state is held, such as f16 or q8_0"}, CLI_TARGET, "kv_type", 0, 0},
    {{"temperature", 0, CLI_NUMBER, "T", "0 always takes the likeliest token"}, CLI_GENERATION, "temperature", 0, 2},
    {{"max-tokens", 0, CLI_COUNT, "N", "the longest answer"}, CLI_GENERATION, "max_tokens", 1, 1 << 24},
    {{"seed", 0, CLI_COUNT, "N", "makes sampling repeatable"}, CLI_GENERATION, "seed", 0, UINT32_MAX},
    {{"no-cache", 0, CLI_FLAG, NULL, "evaluate the whole prompt afresh"}, CLI_GENERATION, "no_cache", 0, 0},
    {{"json", 0, CLI_FLAG, NULL, "print the result, or the error, as JSON"}, CLI_JSON, NULL, 0, 0},
};
static const cli_option help_option = {"help", 'h', CLI_FLAG, NULL, "show this help"};

option_list command_options(const cli_command *command) {
    option_list options = {0};
    for (const cli_option *own = command->options; own && own->name; own++)
        LIST_PUSH(&options, own);
    for (size_t i = 0; i < COUNT_OF(shared_options); i++)
        if (command->shared & shared_options[i].group)
            LIST_PUSH(&options, &shared_options[i].option);
    LIST_PUSH(&options, &help_option);
    return options;
}

static const shared_option *as_shared(const cli_option *option) {
    for (size_t i = 0; i < COUNT_OF(shared_options); i++)
        if (option == &shared_options[i].option)
            return &shared_options[i];
    return NULL;
}

static hearth_status parse_number(const cli_option *option, const char *text, json_t **value, hearth_error *error) {
    const shared_option *shared = as_shared(option);
    double least = shared ? shared->least : 0;
    double most = shared ? shared->most : INT32_MAX;
    bool whole = option->value == CLI_COUNT;
    char *end = NULL;
    double number = strtod(text, &end);
    bool plain = text[strspn(text, whole ? "0123456789" : "0123456789.eE-")] == '\0';
    if (!plain || *end || number < least || number > most)
        return FAIL(error, HEARTH_INVALID, "--%s takes a %snumber from %.0f to %.0f, not \"%s\"", option->name,
                    whole ? "whole " : "", least, most, text);
    *value = whole ? json_integer((json_int_t)number) : json_real(number);
    return HEARTH_OK;
}

static hearth_status parse_value(const cli_option *option, const char *text, json_t **value, hearth_error *error) {
    if (option->value == CLI_FLAG) {
        *value = json_true();
        return text ? FAIL(error, HEARTH_INVALID, "--%s takes no value", option->name) : HEARTH_OK;
    }
    if (!text || !*text)
        return FAIL(error, HEARTH_INVALID, "--%s needs a value: --%s %s", option->name, option->name,
                    option->placeholder);
    if (option->value != CLI_TEXT)
        return parse_number(option, text, value, error);
    *value = json_string(text);
    return *value ? HEARTH_OK : FAIL(error, HEARTH_INVALID, "the value of --%s is not UTF-8", option->name);
}

/* `word` starts with a dash. *value gets what is attached to it, as in --ctx=512 or -ofile. */
static hearth_status find_option(const option_list *options, const char *word, const cli_option **found,
                                 const char **value, hearth_error *error) {
    bool is_long = word[1] == '-';
    size_t size = is_long ? strcspn(word, "=") : 2;
    *value = word[size] ? word + size + is_long : NULL;
    char *name = xmemdup(word + 1 + is_long, strcspn(word + 1 + is_long, "="));
    const cli_option *similar = NULL;
    *found = NULL;
    for (size_t i = 0; i < options->count && !*found; i++) {
        const cli_option *option = options->items[i];
        if (is_near_miss(name, option->name))
            similar = option;
        if (is_long ? text_equals(name, option->name) : word[1] == option->letter && !text_equals(name, option->name))
            *found = option;
    }
    free(name);
    if (*found)
        return HEARTH_OK;
    if (similar)
        return FAIL(error, HEARTH_INVALID, "%s is not an option here; did you mean --%s?", word, similar->name);
    return FAIL(error, HEARTH_INVALID, "%s is not an option here; if it is an argument, put -- before it", word);
}

/* Takes the option at *next, and its value, and leaves *next at the last word used. */
static hearth_status take_option(const option_list *options, const char *const **next, cli_call *call,
                                 hearth_error *error) {
    const cli_option *option = NULL;
    const char *text = NULL;
    TRY(find_option(options, **next, &option, &text, error));
    if (option->value != CLI_FLAG && !text && (*next)[1] && !text_starts_with((*next)[1], "--"))
        text = *++*next;
    json_t *value = NULL;
    TRY(parse_value(option, text, &value, error));
    json_object_set_new(call->options, option->name, value);
    const shared_option *shared = as_shared(option);
    if (shared && shared->key)
        json_object_set(shared->group == CLI_TARGET ? call->target : call->generation, shared->key, value);
    return HEARTH_OK;
}

/* A quoted sentence may start with a dash, as in "-O2 breaks what?". */
static bool is_option(const char *word) { return word[0] == '-' && word[1] && word[strcspn(word, "= \n")] != ' '; }

static bool names_a_file(const char *model) {
    bool has_folder = strpbrk(model, os_path_separators) != NULL;
    return model[0] == '.' || text_ends_with(model, ".gguf") || (has_folder && file_stat(model).kind != FILE_ABSENT);
}

/* The node runs in another folder. Links stay unresolved, because a file is served under its own stem. */
static hearth_status make_model_absolute(json_t *target, hearth_error *error) {
    const char *model = json_text_at(target, "model", NULL);
    if (!model || path_is_absolute(model) || !names_a_file(model))
        return HEARTH_OK;
    char *folder = NULL;
    TRY(path_resolve(".", &folder, error));
    char *path = path_join(folder, model);
    json_object_set_new(target, "model", json_from_text(path));
    free(path);
    free(folder);
    return HEARTH_OK;
}

static hearth_status check_arguments(const cli_command *command, const cli_call *call, hearth_error *error) {
    if (call->argument_count < command->min_arguments)
        return FAIL(error, HEARTH_INVALID, "%s needs %s", command->name, command->usage);
    if (call->argument_count > command->max_arguments)
        return FAIL(error, HEARTH_INVALID, "%s did not expect \"%s\"", command->name,
                    call->arguments[command->max_arguments]);
    return HEARTH_OK;
}

hearth_status call_parse(const cli_command *command, const char *const *words, cli_call *call, hearth_error *error) {
    *call = (cli_call){.options = json_object(), .target = json_object(), .generation = json_object()};
    option_list options = command_options(command);
    LIST(const char *) arguments = {0};
    hearth_status status = HEARTH_OK;
    bool options_ended = false;
    for (; *words; words++) {
        if (options_ended || !is_option(*words)) {
            LIST_PUSH(&arguments, *words);
            options_ended |= command->wraps_program;
        } else if (text_equals(*words, "--")) {
            options_ended = true;
        } else {
            /* Goes on after a fault, since a later --json decides how it is reported. */
            hearth_status taken = take_option(&options, &words, call, status == HEARTH_OK ? error : NULL);
            status = status == HEARTH_OK ? taken : status;
        }
    }
    free((void *)options.items);
    call->argument_count = arguments.count;
    LIST_PUSH(&arguments, NULL);
    call->arguments = arguments.items;
    call->json = json_flag_at(call->options, "json", false);
    TRY(status);
    TRY(check_arguments(command, call, error));
    return make_model_absolute(call->target, error);
}

void call_free(cli_call *call) {
    free((void *)call->arguments);
    json_decref(call->options);
    json_decref(call->target);
    json_decref(call->generation);
}
