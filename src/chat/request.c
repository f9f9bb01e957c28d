#include "chat/request.h"

#include "base/text.h"

#include <math.h>
#include <uv.h>

#define MAX_TOOLS 512
#define MAX_NAME_SIZE 128
#define MAX_STOPS 64
#define MAX_SCHEMA_DEPTH 64
/* llguidance recurses once for each property and each reference. */
#define MAX_SCHEMA_VALUES 10000
#define BAN (-1e9F)

static const char *const meanings[] = {"log", "diff", "turn", "pinned", "instructions", NULL};
static const char *const roles[] = {"system", "developer", "user", "assistant", "tool", NULL};
static const char *const tool_choices[] = {"auto", "none", "required", NULL};
static const char *const formats[] = {"text", "json_object", "json_schema", "grammar", NULL};

static int index_in(const char *const *names, const char *name) {
    for (int i = 0; names[i]; i++)
        if (text_equals(names[i], name))
            return i;
    return -1;
}

json_t *request_get(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

size_t message_part_count(const json_t *message) {
    const json_t *content = request_get(message, "content");
    return json_is_array(content) ? json_array_size(content) : content != NULL;
}

const json_t *message_part_text(const json_t *message, size_t index) {
    const json_t *content = request_get(message, "content");
    return json_is_array(content) ? json_object_get(json_array_get(content, index), "text") : content;
}

bool message_is_system(const json_t *message) {
    const char *role = json_text_at(message, "role", NULL);
    return text_equals(role, "system") || text_equals(role, "developer");
}

static int meaning_index(const json_t *message, size_t index) {
    const char *usual = json_text_at(message, "meaning", message_is_system(message) ? "instructions" : "turn");
    return index_in(meanings,
                    json_text_at(json_array_get(json_object_get(message, "content"), index), "meaning", usual));
}

hearth_meaning message_part_meaning(const json_t *message, size_t index) {
    return (hearth_meaning)meaning_index(message, index);
}

json_t *call_arguments(const json_t *call) {
    json_t *given = request_get(json_object_get(call, "function"), "arguments");
    if (!given || (json_is_string(given) && json_string_length(given) == 0))
        return json_object();
    const char *text = json_string_value(given);
    json_t *arguments = text ? NULL : json_incref(given);
    if (text)
        json_parse(text, json_string_length(given), "", &arguments, NULL);
    if (json_is_object(arguments))
        return arguments;
    json_decref(arguments);
    return NULL;
}

/* NULL for a string with a NUL in it, which would be taken for its first part. */
static const char *whole_text(const json_t *value) {
    const char *text = json_string_value(value);
    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

static const char *function_name(const json_t *holder) {
    return whole_text(json_object_get(json_object_get(holder, "function"), "name"));
}

static int by_name(const void *a, const void *b) {
    return strcmp(function_name(*(json_t *const *)a), function_name(*(json_t *const *)b));
}

json_t *request_functions(const json_t *request) {
    const json_t *tools = json_object_get(request, "tools");
    size_t count = json_array_size(tools);
    json_t **sorted = xcalloc(count + 1, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = json_array_get(tools, i);
    qsort(sorted, count, sizeof *sorted, by_name);
    json_t *functions = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append(functions, json_object_get(sorted[i], "function"));
    free(sorted);
    return functions;
}

const json_t *function_named(const json_t *functions, const char *name, size_t size) {
    size_t index;
    json_t *function;
    json_array_foreach (functions, index, function) {
        const json_t *own = json_object_get(function, "name");
        if (json_string_length(own) == size && memcmp(json_string_value(own), name, size) == 0)
            return function;
    }
    return NULL;
}

/* ---- Checks ---- */

static hearth_status check_message(const json_t *message, hearth_error *error) {
    if (index_in(roles, json_text_at(message, "role", NULL)) < 0)
        return FAIL(error, HEARTH_INVALID, "role must be system, developer, user, assistant or tool");
    for (size_t i = 0; i < message_part_count(message); i++) {
        const char *type = json_text_at(json_array_get(json_object_get(message, "content"), i), "type", "text");
        if (!text_equals(type, "text"))
            return FAIL(error, HEARTH_UNSUPPORTED, "content of type %s is not supported, only text", type);
        if (!json_is_string(message_part_text(message, i)))
            return FAIL(error, HEARTH_INVALID, "content must be a string or a list of text parts");
        if (meaning_index(message, i) < 0)
            return FAIL(error, HEARTH_INVALID, "meaning must be log, diff, turn, pinned or instructions");
    }
    const json_t *calls = request_get(message, "tool_calls");
    if (calls && !json_is_array(calls))
        return FAIL(error, HEARTH_INVALID, "tool_calls must be a list");
    for (size_t i = 0; i < json_array_size(calls); i++) {
        json_t *arguments = call_arguments(json_array_get(calls, i));
        bool valid = arguments && function_name(json_array_get(calls, i));
        json_decref(arguments);
        if (!valid)
            return FAIL(error, HEARTH_INVALID, "tool_calls[%zu] needs a name, and a JSON object as arguments", i);
    }
    return HEARTH_OK;
}

static hearth_status check_input(const json_t *request, hearth_error *error) {
    const json_t *messages = request_get(request, "messages"), *prompt = request_get(request, "prompt");
    const json_t *suffix = request_get(request, "suffix");
    if (!messages == !prompt)
        return FAIL(error, HEARTH_INVALID, "a request needs either messages or a prompt");
    if (suffix && !(json_is_string(suffix) && json_is_string(prompt)))
        return FAIL(error, HEARTH_INVALID, "suffix must be a string, and needs a prompt that is one");
    if (prompt && json_array_size(json_object_get(request, "tools")))
        return FAIL(error, HEARTH_INVALID, "tools need messages, not a prompt");
    if (prompt && !json_is_string(prompt) && !json_is_array(prompt))
        return FAIL(error, HEARTH_INVALID, "prompt must be a string or a list of token numbers");
    size_t count = json_array_size(messages);
    if (messages && count == 0)
        return FAIL(error, HEARTH_INVALID, "messages must be a list of at least one message");
    for (size_t i = 0; i < count; i++) {
        hearth_status status = check_message(json_array_get(messages, i), error);
        if (status != HEARTH_OK) {
            error_prefix(error, "messages[%zu]", i);
            return status;
        }
    }
    return HEARTH_OK;
}

typedef struct extent {
    size_t values, depth;
} extent;

static void measure(const json_t *value, size_t depth, extent *whole) {
    whole->values++;
    whole->depth = MAX(whole->depth, depth);
    for (size_t i = 0; i < json_array_size(value); i++)
        measure(json_array_get(value, i), depth + 1, whole);
    const char *key;
    json_t *item;
    json_object_foreach ((json_t *)value, key, item)
        measure(item, depth + 1, whole);
}

static hearth_status check_schema(const json_t *schema, const char *owner, hearth_error *error) {
    if (!json_is_object(schema))
        return FAIL(error, HEARTH_INVALID, "the schema of %s must be an object", owner);
    extent size = {0};
    measure(schema, 0, &size);
    if (size.depth > MAX_SCHEMA_DEPTH)
        return FAIL(error, HEARTH_TOO_LARGE, "the schema of %s is nested over %d deep", owner, MAX_SCHEMA_DEPTH);
    if (size.values > MAX_SCHEMA_VALUES)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, size.values, MAX_SCHEMA_VALUES,
                           "the schema of %s has %zu values; the limit is %d", owner, size.values, MAX_SCHEMA_VALUES);
    return HEARTH_OK;
}

static bool is_tool_name(const char *name) {
    size_t size = name ? strlen(name) : 0;
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)name[i] < ' ' || strchr("\"\\<>[]", name[i]))
            return false;
    return size > 0 && size <= MAX_NAME_SIZE;
}

static bool declares(const json_t *tools, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (text_equals(function_name(json_array_get(tools, i)), name))
            return true;
    return false;
}

static hearth_status check_tools(const json_t *request, hearth_error *error) {
    const json_t *tools = request_get(request, "tools"), *choice = request_get(request, "tool_choice");
    size_t count = json_array_size(tools);
    if (tools && !json_is_array(tools))
        return FAIL(error, HEARTH_INVALID, "tools must be a list");
    if (count > MAX_TOOLS)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, count, MAX_TOOLS, "%zu tools; the limit is %d", count, MAX_TOOLS);
    for (size_t i = 0; i < count; i++) {
        const char *name = function_name(json_array_get(tools, i));
        if (!is_tool_name(name))
            return FAIL(
                error, HEARTH_INVALID,
                "tools[%zu] needs a function.name of 1 to %d bytes, without quotes, brackets or control characters", i,
                MAX_NAME_SIZE);
        if (declares(tools, i, name))
            return FAIL(error, HEARTH_INVALID, "two tools are named %s", name);
        const json_t *schema = request_get(json_object_get(json_array_get(tools, i), "function"), "parameters");
        if (schema)
            TRY(check_schema(schema, name, error));
    }
    const char *chosen = function_name(choice);
    if (chosen && !declares(tools, count, chosen))
        return FAIL(error, HEARTH_INVALID, "tool_choice names %s, which is not among the tools", chosen);
    if (choice && !chosen && index_in(tool_choices, json_string_value(choice)) < 0)
        return FAIL(error, HEARTH_INVALID, "tool_choice must be auto, none, required or a function");
    if (count == 0 && text_equals(json_string_value(choice), "required"))
        return FAIL(error, HEARTH_INVALID, "tool_choice is required, but there are no tools");
    return HEARTH_OK;
}

static json_t *answer_schema(const json_t *format) {
    return json_object_get(json_object_get(format, "json_schema"), "schema");
}

hearth_status request_check(const json_t *request, hearth_error *error) {
    TRY(check_input(request, error));
    TRY(check_tools(request, error));
    const json_t *format = request_get(request, "response_format");
    const char *type = json_text_at(format, "type", NULL);
    if (format && index_in(formats, type) < 0)
        return FAIL(error, HEARTH_INVALID, "response_format.type must be text, json_object, json_schema or grammar");
    if (text_equals(type, "grammar") && !json_text_at(format, "grammar", NULL))
        return FAIL(error, HEARTH_INVALID, "response_format.grammar must be a string");
    return text_equals(type, "json_schema") ? check_schema(answer_schema(format), "response_format", error) : HEARTH_OK;
}

/* ---- The output ---- */

output_rules request_rules(const json_t *request, const chat_format *chat) {
    const char *choice = json_text_at(request, "tool_choice", NULL);
    const char *chosen = function_name(json_object_get(request, "tool_choice"));
    output_rules rules = {
        .functions = text_equals(choice, "none") ? json_array() : request_functions(request),
        .must_call = chosen || text_equals(choice, "required"),
        .one_call = chosen || !json_flag_at(request, "parallel_tool_calls", true),
        .reasoning = REASONING_OVER,
    };
    if (chat) {
        rules.protocol = chat->protocol;
        rules.tags = chat->reasoning;
        rules.one_call |= chat->protocol->one_call;
    }
    if (chosen) {
        json_t *only = json_pack("[O]", function_named(rules.functions, chosen, strlen(chosen)));
        json_decref(rules.functions);
        rules.functions = only;
    }
    const json_t *format = json_object_get(request, "response_format");
    if (text_equals(json_text_at(format, "type", NULL), "json_object"))
        rules.schema = json_pack("{s:s}", "type", "object");
    else if (text_equals(json_text_at(format, "type", NULL), "json_schema"))
        rules.schema = json_incref(answer_schema(format));
    else if (text_equals(json_text_at(format, "type", NULL), "grammar"))
        rules.grammar = json_text_at(format, "grammar", NULL);
    return rules;
}

void output_rules_free(output_rules *rules) {
    json_decref(rules->functions);
    json_decref(rules->schema);
}

static hearth_status check_numbers(const json_t *request, hearth_error *error) {
    static const struct {
        const char *key;
        double least, most;
        bool whole;
    } ranges[] = {
        {"temperature", 0, 100, false},
        {"top_p", 0, 1, false},
        {"min_p", 0, 1, false},
        {"top_k", 0, INT32_MAX, true},
        {"repeat_penalty", 0, 100, false},
        {"repeat_window", 0, INT32_MAX, true},
        {"presence_penalty", -100, 100, false},
        {"frequency_penalty", -100, 100, false},
        {"max_tokens", 1, 1e15, true},
        {"top_logprobs", 0, HEARTH_MAX_TOP_LOGPROBS, true},
    };
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        const json_t *value = request_get(request, ranges[i].key);
        double number = json_number_value(value);
        if (value && (!json_is_number(value) || number < ranges[i].least || number > ranges[i].most ||
                      (ranges[i].whole && number != floor(number))))
            return FAIL(error, HEARTH_INVALID, "%s must be a%s number from %.0f to %.0f", ranges[i].key,
                        ranges[i].whole ? " whole" : "", ranges[i].least, ranges[i].most);
    }
    const json_t *seed = request_get(request, "seed");
    return seed && !json_is_integer(seed) ? FAIL(error, HEARTH_INVALID, "seed must be a whole number") : HEARTH_OK;
}

static hearth_status read_stops(const json_t *stop, generation *out, hearth_error *error) {
    size_t count = json_is_array(stop) ? json_array_size(stop) : stop != NULL;
    if (count > MAX_STOPS)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, count, MAX_STOPS, "%zu stop strings; the limit is %d", count,
                           MAX_STOPS);
    for (size_t i = 0; i < count; i++) {
        const char *text = whole_text(json_is_array(stop) ? json_array_get(stop, i) : stop);
        if (!text)
            return FAIL(error, HEARTH_INVALID, "stop must be a string or a list of strings, without NUL");
        if (*text)
            LIST_PUSH(&out->stops, text);
    }
    return HEARTH_OK;
}

static hearth_status read_biases(json_t *biases, uint32_t vocab_size, generation *out, hearth_error *error) {
    if (biases && !json_is_object(biases))
        return FAIL(error, HEARTH_INVALID, "logit_bias must be an object");
    const char *key;
    json_t *bias;
    json_object_foreach (biases, key, bias) {
        char *end;
        unsigned long token = strtoul(key, &end, 10);
        if (end == key || *end || token >= vocab_size || !json_is_number(bias))
            return FAIL(error, HEARTH_INVALID, "logit_bias must map token numbers below %u to numbers", vocab_size);
        LIST_PUSH(&out->biases, (hearth_logit_bias){(hearth_token)token, (float)json_number_value(bias)});
    }
    return HEARTH_OK;
}

static hearth_sampling read_sampling(const json_t *request) {
    /* The library reads a top_p of 0 as "off", but a client means the likeliest token alone. */
    bool narrowest = json_number_at(request, "top_p", 1) == 0;
    return (hearth_sampling){
        .temperature = (float)json_number_at(request, "temperature", 0),
        .top_p = (float)json_number_at(request, "top_p", 0),
        .min_p = (float)json_number_at(request, "min_p", 0),
        .top_k = narrowest ? 1 : (uint32_t)json_number_at(request, "top_k", 0),
        .repeat_penalty = (float)json_number_at(request, "repeat_penalty", 0),
        .repeat_window = (uint32_t)json_number_at(request, "repeat_window", 0),
        .presence_penalty = (float)json_number_at(request, "presence_penalty", 0),
        .frequency_penalty = (float)json_number_at(request, "frequency_penalty", 0),
        .seed = (uint64_t)json_integer_at(request, "seed", (int64_t)uv_hrtime()),
    };
}

hearth_status request_generation(const json_t *request, const hearth_model *model, hearth_token banned, generation *out,
                                 hearth_error *error) {
    *out = (generation){.options = HEARTH_GENERATE_OPTIONS_INIT};
    TRY(check_numbers(request, error));
    TRY(read_stops(request_get(request, "stop"), out, error));
    TRY(read_biases(request_get(request, "logit_bias"), hearth_model_profile(model)->vocab_size, out, error));
    if (banned != HEARTH_NO_TOKEN)
        LIST_PUSH(&out->biases, (hearth_logit_bias){banned, BAN});
    hearth_generate_options *options = &out->options;
    options->sampling = read_sampling(request);
    options->sampling.biases = out->biases.items;
    options->sampling.bias_count = out->biases.count;
    options->stops = out->stops.items;
    options->stop_count = out->stops.count;
    options->max_tokens = (size_t)json_number_at(request, "max_tokens", 0);
    options->top_logprobs = (uint32_t)json_number_at(request, "top_logprobs", 0);
    options->logprobs = json_flag_at(request, "logprobs", options->top_logprobs > 0);
    options->ignore_end = json_flag_at(request, "ignore_end", false);
    options->no_speculation = json_flag_at(request, "no_speculation", false);
    options->prediction = json_text_at(request, "prediction", NULL);
    options->draft_source = json_text_at(request, "draft_source", NULL);
    return HEARTH_OK;
}

void generation_free(generation *out) {
    free((void *)out->stops.items);
    free(out->biases.items);
}
