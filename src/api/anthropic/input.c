#include "api/anthropic/input.h"

#include "api/fields.h"

static const field fields[] = {
    COPY("max_tokens"), RENAME("stop_sequences", "stop"), REFUSE("container"), REFUSE("mcp_servers"), {0},
};

static hearth_status take_tool_result(exchange *call, const json_t *block) {
    json_t *message = request_add_message(call, "tool");
    json_object_set(message, "tool_call_id", field_at(block, "tool_use_id"));
    if (json_flag_at(block, "is_error", false))
        json_object_set_new(message, "content", json_string("Error:"));
    return message_add_content(call, message, "content", field_at(block, "content"), "content");
}

static hearth_status take_block(exchange *call, json_t *message, const json_t *block) {
    if (field_is(block, "type", "text")) {
        TRY(field_require(call, block, "text", JSON_STRING));
        message_add_text(message, "content", field_at(block, "text"));
    } else if (field_is(block, "type", "thinking")) {
        message_add_text(message, "reasoning_content", field_at(block, "thinking"));
    } else if (field_is(block, "type", "tool_use")) {
        message_add_call(message, field_at(block, "id"), json_incref(field_at(block, "name")),
                         field_at(block, "input"));
    } else if (!field_is(block, "type", "redacted_thinking")) {
        return field_refuse_type(call, "content", block);
    }
    return HEARTH_OK;
}

/* Tools' results come inside a user's message, and are messages of their own to the model. */
static hearth_status take_message(exchange *call, const json_t *source) {
    TRY(field_require(call, source, "role", JSON_STRING));
    const char *role = json_text_at(source, "role", NULL);
    json_t *content = field_at(source, "content"), *block = NULL, *message = NULL;
    if (json_array_size(content) == 0)
        return message_add_content(call, request_add_message(call, role), "content", content, "content");
    size_t i = 0;
    json_array_foreach (content, i, block) {
        if (field_is(block, "type", "tool_result")) {
            TRY(take_tool_result(call, block));
            message = NULL;
        } else {
            message = message ? message : request_add_message(call, role);
            TRY(take_block(call, message, block));
        }
    }
    return HEARTH_OK;
}

static hearth_status take_messages(exchange *call) {
    TRY(field_require(call, call->body, "messages", JSON_ARRAY));
    TRY(request_add_system(call, "system"));
    size_t i = 0;
    json_t *message = NULL;
    json_array_foreach (json_object_get(call->body, "messages"), i, message)
        TRY(take_message(call, message));
    request_join_texts(call);
    request_continue_assistant(call);
    return HEARTH_OK;
}

static hearth_status take_tools(exchange *call) {
    TRY(field_expect(call, call->body, "tools", JSON_ARRAY));
    size_t i = 0;
    json_t *tool = NULL;
    json_array_foreach (json_object_get(call->body, "tools"), i, tool) {
        if (field_at(tool, "type") && !field_is(tool, "type", "custom"))
            return field_refuse_type(call, "tools", tool);
        request_add_tool(call, json_incref(field_at(tool, "name")), field_at(tool, "description"),
                         field_at(tool, "input_schema"));
    }
    return HEARTH_OK;
}

static hearth_status take_tool_choice(exchange *call) {
    json_t *choice = field_at(call->body, "tool_choice");
    if (field_is(choice, "type", "tool"))
        request_force_tool(call, json_incref(field_at(choice, "name")));
    else if (field_is(choice, "type", "any"))
        request_set(call, "tool_choice", json_string("required"));
    else if (field_is(choice, "type", "none"))
        request_set(call, "tool_choice", json_string("none"));
    else if (choice && !field_is(choice, "type", "auto"))
        return field_refuse_type(call, "tool_choice", choice);
    if (json_flag_at(choice, "disable_parallel_tool_use", false))
        request_set(call, "parallel_tool_calls", json_false());
    return HEARTH_OK;
}

static hearth_status take_format(exchange *call) {
    json_t *format = field_at(field_at(call->body, "output_config"), "format");
    format = format ? format : field_at(call->body, "output_format");
    if (field_is(format, "type", "json_schema"))
        request_set_schema(call, field_at(format, "schema"));
    else if (format)
        return field_refuse_type(call, "format", format);
    return HEARTH_OK;
}

hearth_status anthropic_translate(exchange *call) {
    TRY(fields_take_sampling(call, call->body));
    TRY(fields_take(call, call->body, fields));
    TRY(take_messages(call));
    TRY(take_tools(call));
    TRY(take_tool_choice(call));
    TRY(field_expect(call, call->body, "thinking", JSON_OBJECT));
    json_t *thinking = field_at(call->body, "thinking");
    request_set(call, "thinking", json_boolean(thinking && !field_is(thinking, "type", "disabled")));
    return take_format(call);
}
