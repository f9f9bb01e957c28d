#include "api/openai/responses.h"

#define MAX_NAMESPACE_SIZE 128

static const field fields[] = {
    COPY("parallel_tool_calls"),
    RENAME("max_output_tokens", "max_tokens"),
    REFUSE("previous_response_id"),
    REFUSE("conversation"),
    REFUSE("prompt"),
    REFUSE("moderation"),
    REFUSE("context_management"),
    REFUSE_UNLESS("background", false),
    REFUSE_UNLESS("truncation", "disabled"),
    {0},
};

/* Models know only a flat list of tools. `holder` is a tool or a call. */
static json_t *flat_name(const json_t *holder, const char *space) {
    return json_sprintf("%s%s%s", space ? space : "", space ? "__" : "", json_text_at(holder, "name", ""));
}

static json_t *flat_call_name(const json_t *item) { return flat_name(item, json_text_at(item, "namespace", NULL)); }

/* A custom tool takes free text, which the model gives as the one argument "input". */
static json_t *custom_parameters(const json_t *tool) {
    return json_pack("{s:s, s:{s:{s:s, s:O*}}, s:[s]}", "type", "object", "properties", "input", "type", "string",
                     "description", field_at(json_object_get(tool, "format"), "definition"), "required", "input");
}

static hearth_status take_tool(exchange *call, const json_t *tool, const char *space) {
    bool is_custom = field_is(tool, "type", "custom");
    if (!is_custom && !field_is(tool, "type", "function"))
        return field_refuse_type(call, "tools", tool);
    TRY(field_require(call, tool, "name", JSON_STRING));
    json_t *name = flat_name(tool, space);
    json_t *parameters = is_custom ? custom_parameters(tool) : json_incref(field_at(tool, "parameters"));
    json_object_set_new(call->declared_tools, json_string_value(name),
                        json_pack("{s:O, s:s, s:s*}", "name", json_object_get(tool, "name"), "type",
                                  is_custom ? "custom_tool_call" : "function_call", "namespace", space));
    request_add_tool(call, name, field_at(tool, "description"), parameters);
    json_decref(parameters);
    return HEARTH_OK;
}

static hearth_status take_namespace(exchange *call, const json_t *space) {
    TRY(field_require(call, space, "name", JSON_STRING));
    TRY(field_require(call, space, "tools", JSON_ARRAY));
    /* It is repeated in each of its tools' names. */
    if (json_string_length(json_object_get(space, "name")) > MAX_NAMESPACE_SIZE)
        return field_refuse(call, "name", "a shorter name for the namespace");
    size_t i = 0;
    json_t *tool = NULL;
    json_array_foreach (json_object_get(space, "tools"), i, tool)
        TRY(take_tool(call, tool, json_text_at(space, "name", NULL)));
    return HEARTH_OK;
}

/* Codex offers this by default. It may only search the provider's own copy of the web, and there is none here. */
static bool is_offline_search(const json_t *tool) {
    return field_is(tool, "type", "web_search") && !json_flag_at(tool, "external_web_access", true);
}

static hearth_status take_tools(exchange *call) {
    TRY(field_expect(call, call->body, "tools", JSON_ARRAY));
    call->declared_tools = json_object();
    size_t i = 0;
    json_t *tool = NULL;
    json_array_foreach (json_object_get(call->body, "tools"), i, tool) {
        if (field_is(tool, "type", "namespace"))
            TRY(take_namespace(call, tool));
        else if (!is_offline_search(tool))
            TRY(take_tool(call, tool, NULL));
    }
    return HEARTH_OK;
}

static hearth_status take_tool_choice(exchange *call) {
    json_t *choice = field_at(call->body, "tool_choice");
    if (!json_is_object(choice))
        request_set(call, "tool_choice", json_incref(choice));
    else if (field_is(choice, "type", "function") || field_is(choice, "type", "custom"))
        request_force_tool(call, flat_call_name(choice));
    else
        return field_refuse_type(call, "tool_choice", choice);
    return HEARTH_OK;
}

/* Reasoning, text and calls come as separate items, and are one turn to the model. */
static json_t *assistant_turn(exchange *call) {
    json_t *last = request_last_message(call);
    return field_is(last, "role", "assistant") ? last : request_add_message(call, "assistant");
}

static hearth_status take_message(exchange *call, const json_t *item) {
    TRY(field_require(call, item, "role", JSON_STRING));
    const char *role = json_text_at(item, "role", NULL);
    json_t *message = text_equals(role, "assistant") ? assistant_turn(call) : request_add_message(call, role);
    return message_add_content(call, message, "content", field_at(item, "content"), "content");
}

static hearth_status take_reasoning(exchange *call, const json_t *item) {
    const char *source = json_array_size(json_object_get(item, "content")) ? "content" : "summary";
    if (json_array_size(json_object_get(item, source)) == 0)
        return HEARTH_OK;
    return message_add_content(call, assistant_turn(call), "reasoning_content", field_at(item, source), source);
}

static hearth_status take_call(exchange *call, const json_t *item, bool is_custom) {
    TRY(field_require(call, item, "name", JSON_STRING));
    json_t *arguments =
        is_custom ? json_pack("{s:O?}", "input", field_at(item, "input")) : json_incref(field_at(item, "arguments"));
    message_add_call(assistant_turn(call), field_at(item, "call_id"), flat_call_name(item), arguments);
    json_decref(arguments);
    return HEARTH_OK;
}

static hearth_status take_call_output(exchange *call, const json_t *item) {
    json_t *message = request_add_message(call, "tool");
    json_object_set(message, "tool_call_id", field_at(item, "call_id"));
    return message_add_content(call, message, "content", field_at(item, "output"), "output");
}

static hearth_status take_item(exchange *call, const json_t *item) {
    const char *type = json_text_at(item, "type", "message");
    if (text_equals(type, "message"))
        return take_message(call, item);
    if (text_equals(type, "reasoning"))
        return take_reasoning(call, item);
    if (text_equals(type, "function_call") || text_equals(type, "custom_tool_call"))
        return take_call(call, item, text_equals(type, "custom_tool_call"));
    if (text_equals(type, "function_call_output") || text_equals(type, "custom_tool_call_output"))
        return take_call_output(call, item);
    return field_refuse_type(call, "input", item);
}

static hearth_status take_input(exchange *call) {
    json_t *input = field_at(call->body, "input"), *item = NULL;
    TRY(request_add_system(call, "instructions"));
    if (json_is_string(input))
        message_add_text(request_add_message(call, "user"), "content", input);
    else
        TRY(field_require(call, call->body, "input", JSON_ARRAY));
    size_t i = 0;
    json_array_foreach (input, i, item)
        TRY(take_item(call, item));
    request_join_texts(call);
    return HEARTH_OK;
}

static hearth_status take_text_settings(exchange *call) {
    static const field text_fields[] = {REFUSE_UNLESS("verbosity", "medium"), {0}};
    TRY(field_expect(call, call->body, "text", JSON_OBJECT));
    json_t *text = field_at(call->body, "text"), *format = field_at(text, "format");
    if (field_is(format, "type", "json_schema"))
        request_set_schema(call, field_at(format, "schema"));
    else
        request_set(call, "response_format", json_incref(format));
    return fields_take(call, text, text_fields);
}

static void take_logprobs(exchange *call) {
    size_t i = 0;
    json_t *included = NULL;
    json_array_foreach (json_object_get(call->body, "include"), i, included) {
        if (!text_equals(json_string_value(included), "message.output_text.logprobs"))
            continue;
        request_set(call, "logprobs", json_true());
        request_set(call, "top_logprobs", json_incref(field_at(call->body, "top_logprobs")));
    }
}

hearth_status responses_translate(exchange *call) {
    TRY(fields_take(call, call->body, fields));
    TRY(fields_take_sampling(call, call->body));
    TRY(take_input(call));
    TRY(take_tools(call));
    TRY(take_tool_choice(call));
    take_logprobs(call);
    request_set_effort(call, json_text_at(field_at(call->body, "reasoning"), "effort", NULL));
    return take_text_settings(call);
}
