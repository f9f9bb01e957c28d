#include "chat/format.h"

#include "base/text.h"
#include "chat/jinja.h"

#define SAYS(role, text) "{\"role\": \"" role "\", \"content\": \"" text "\"}"
#define FIRST_TURN SAYS("user", "First?") "," SAYS("assistant", "Reply.")

static const char trial_tools[] =
    "[{\"type\": \"function\", \"function\": {\"name\": \"listed\", \"description\": \"Trial.\", \"parameters\": "
    "{\"type\": \"object\", \"properties\": {\"a\": {\"type\": \"string\", \"description\": \"A.\"}}}}}]";
static const char trial_call[] =
    "[{\"role\": \"user\", \"content\": \"First?\"}, {\"role\": \"assistant\", \"content\": \"\", \"tool_calls\": "
    "[{\"id\": \"123456789\", \"type\": \"function\", \"function\": {\"name\": \"called\", \"arguments\": "
    "{\"a\": \"b\"}}}]}, {\"role\": \"tool\", \"tool_call_id\": \"123456789\", \"content\": \"Outcome.\"}]";
static const char trial_system_tools[] =
    "[{\"role\": \"system\", \"content\": \"Rule.\", \"tools\": \"listed\"}, " SAYS("user", "First?") "]";

hearth_token markup_token(const hearth_model *model, const char *spelling) {
    text_range found = {0};
    size_t size = strlen(spelling);
    hearth_token token = model_find_markup(model, spelling, size, &found);
    return found.end - found.start == size ? token : HEARTH_NO_TOKEN;
}

static json_t *spelling_of(const hearth_model *model, hearth_token token) {
    size_t size = 0;
    const char *bytes = hearth_token_bytes(model, token, &size);
    return bytes ? json_from_bytes(bytes, size) : json_string("");
}

json_t *chat_format_variables(const chat_format *format, json_t *messages, json_t *tools, bool opens_turn) {
    const hearth_engine_model_info *info = model_info(format->model);
    /* Without this, Llama 3.1's template says that today is a day in 2024. */
    char today[64] = "";
    jinja_today("%d %b %Y", today, sizeof today);
    return json_pack("{s:o, s:o?, s:b, s:o, s:o, s:o}", "messages", messages, "tools", tools, "add_generation_prompt",
                     opens_turn, "bos_token", spelling_of(format->model, info->bos), "eos_token",
                     spelling_of(format->model, info->eos), "date_string", json_from_text(today));
}

/* Empty where the template refuses. */
static char *trial(const chat_format *format, const char *messages, const char *tools) {
    json_t *variables =
        chat_format_variables(format, json_loads(messages, 0, NULL), tools ? json_loads(tools, 0, NULL) : NULL, true);
    buffer out = {0};
    if (jinja_render(format->compiled, variables, &out, NULL) != HEARTH_OK)
        buffer_free(&out);
    json_decref(variables);
    return buffer_take(&out);
}

static bool trial_shows(const chat_format *format, const char *messages, const char *first, const char *second) {
    char *text = trial(format, messages, NULL);
    const char *found = strstr(text, first);
    bool shown = found && strstr(found, second);
    free(text);
    return shown;
}

static const call_protocol *find_protocol(const chat_format *format) {
    static const struct {
        const char *sign;
        const call_protocol *protocol;
    } signs[] = {
        {"<tool_call>\n<function=called>", &protocol_qwen_xml},
        {"<tool_call>\n{\"name\": \"called\"", &protocol_qwen_json},
        {"[TOOL_CALLS]called", &protocol_mistral_named},
        {"[TOOL_CALLS][{", &protocol_mistral_list},
        {"[TOOL_CALLS] [{", &protocol_mistral_list},
        {"\n\n{\"name\": \"called\", \"parameters\"", &protocol_llama3},
    };
    if (trial_shows(format, trial_system_tools, "<|tool|>", "listed"))
        return &protocol_phi;
    const call_protocol *protocol = &protocol_generic;
    char *text = trial(format, trial_call, trial_tools);
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(text, signs[i].sign) && strstr(text, "listed") && strstr(text, "Outcome."))
            protocol = signs[i].protocol;
    free(text);
    return protocol;
}

static reasoning_tags find_reasoning(const hearth_model *model, const char *source) {
    static const reasoning_tags known[] = {{"<think>", "</think>"}, {"[THINK]", "[/THINK]"}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strstr(source, known[i].open) || strstr(source, known[i].close) ||
            markup_token(model, known[i].close) != HEARTH_NO_TOKEN)
            return known[i];
    return (reasoning_tags){0};
}

static hearth_status make_format(hearth_model *model, void **format, hearth_error *error) {
    const char *source = model_info(model)->chat_template;
    if (!source || !*source)
        return FAIL(error, HEARTH_UNSUPPORTED,
                    "this model has no chat template, so it can only go on with a text; choose an instruct model");
    glue_template *compiled;
    TRY(jinja_compile(source, &compiled, error));
    chat_format *made = xcalloc(1, sizeof *made);
    made->model = model;
    made->compiled = compiled;
    shield_init(&made->guard, model);
    made->protocol = find_protocol(made);
    made->reasoning = find_reasoning(model, source);
    made->takes_first_system =
        trial_shows(made, "[" SAYS("system", "Rule.") "," FIRST_TURN "," SAYS("user", "Next?") "]", "Rule.", "First?");
    made->takes_later_system =
        trial_shows(made, "[" FIRST_TURN "," SAYS("system", "Rule.") "," SAYS("user", "Next?") "]", "Reply.", "Rule.");
    made->must_alternate =
        !trial_shows(made, "[" SAYS("user", "First?") "," SAYS("user", "Next?") "]", "First?", "Next?");
    /* Such a template counts a later system message as a turn of the assistant. */
    made->takes_later_system &= !made->must_alternate;
    *format = made;
    return HEARTH_OK;
}

static void release_format(void *made) {
    chat_format *format = made;
    glue_template_free(format->compiled);
    free(format);
}

hearth_status chat_format_of(hearth_model *model, const chat_format **format, hearth_error *error) {
    static const model_attachment kind = {make_format, release_format};
    void *made = NULL;
    hearth_status status = model_attached(model, &kind, &made, error);
    *format = made;
    return status;
}

bool chat_format_is_spent(hearth_model *model) {
    const chat_format *format = NULL;
    if (chat_format_of(model, &format, NULL) != HEARTH_OK)
        return false;
    json_t *variables = chat_format_variables(format, json_loads("[" SAYS("user", "First?") "]", 0, NULL), NULL, true);
    buffer out = {0};
    bool is_spent = jinja_render(format->compiled, variables, &out, NULL) == HEARTH_TOO_LARGE;
    buffer_free(&out);
    json_decref(variables);
    return is_spent;
}
