/* POST /v1/chat/completions */
#include "api/openai/common.h"

static const field fields[] = {
    COPY("messages"),
    COPY("tools"),
    COPY("tool_choice"),
    COPY("parallel_tool_calls"),
    COPY("logprobs"),
    COPY("top_logprobs"),
    RENAME("max_completion_tokens", "max_tokens"),
    RENAME("continue_final_message", "continue"),
    REFUSE("audio"),
    REFUSE("functions"),
    REFUSE_UNLESS("function_call", "none"),
    REFUSE("moderation"),
    REFUSE("chat_template"),
    REFUSE("documents"),
    REFUSE_UNLESS("modalities", ["text"]),
    REFUSE_UNLESS("verbosity", "medium"),
    {0},
};

static hearth_status take_template_settings(exchange *call) {
    json_t *settings = field_at(call->body, "chat_template_kwargs"), *thinks = field_at(settings, "enable_thinking");
    request_set(call, "thinking", json_incref(thinks));
    if (json_object_size(settings) <= (thinks ? 1 : 0))
        return HEARTH_OK;
    call->faulty_field = "chat_template_kwargs";
    return FAIL(&call->error, HEARTH_UNSUPPORTED, "\"chat_template_kwargs\" supports only \"enable_thinking\"");
}

/* Clients send an attached file or a reminder as a part of its own. As in the other dialects, each starts a line. */
static void separate_parts(const json_t *messages) {
    for (size_t i = 0; i < json_array_size(messages); i++) {
        const json_t *parts = json_object_get(json_array_get(messages, i), "content");
        for (size_t part = 0; part + 1 < json_array_size(parts); part++) {
            json_t *text = json_object_get(json_array_get(parts, part), "text");
            if (json_string_length(text) == 0)
                continue;
            buffer line = {0};
            buffer_append(&line, json_string_value(text), json_string_length(text));
            buffer_putc(&line, '\n');
            json_string_setn_nocheck(text, line.data, line.size);
            buffer_free(&line);
        }
    }
}

static hearth_status translate(exchange *call) {
    TRY(field_require(call, call->body, "messages", JSON_ARRAY));
    /* Even an empty one turns the search on. */
    if (field_at(call->body, "web_search_options"))
        return field_refuse(call, "web_search_options", NULL);
    separate_parts(json_object_get(call->body, "messages"));
    TRY(openai_take_common(call));
    TRY(fields_take(call, call->body, fields));
    request_set_effort(call, json_text_at(call->body, "reasoning_effort", NULL));
    return take_template_settings(call);
}

static json_t *tool_call_of(const json_t *made) {
    return json_pack("{s:O, s:s, s:{s:O, s:O}}", "id", json_object_get(made, "id"), "type", "function", "function",
                     "name", json_object_get(made, "name"), "arguments", json_object_get(made, "arguments"));
}

/* `source` is an event or the result. */
static json_t *choice_of(const char *key, json_t *message, const json_t *source) {
    json_t *logprobs = field_at(source, "logprobs");
    return json_pack("{s:o, s:o?}", key, message, "logprobs",
                     logprobs ? json_pack("{s:O, s:n}", "content", logprobs, "refusal") : NULL);
}

static json_t *answer(exchange *call, const json_t *result) {
    json_t *calls = json_object_get(result, "tool_calls"), *text = json_object_get(result, "text");
    bool only_calls = json_array_size(calls) && !json_string_length(text);
    json_t *message =
        json_pack("{s:s, s:O?, s:n}", "role", "assistant", "content", only_calls ? NULL : text, "refusal");
    if (*json_text_at(result, "reasoning", ""))
        json_object_set(message, "reasoning_content", json_object_get(result, "reasoning"));
    for (size_t i = 0; i < json_array_size(calls); i++)
        append_at(message, "tool_calls", tool_call_of(json_array_get(calls, i)));
    json_t *choice = choice_of("message", message, result);
    return openai_with_usage(openai_envelope(call, "chat.completion", choice, result), result);
}

static const char chunk_object[] = "chat.completion.chunk";

static void write_delta(exchange *call, json_t *delta, const json_t *event) {
    write_event(call, NULL, openai_envelope(call, chunk_object, choice_of("delta", delta, event), NULL));
}

static void open_stream(exchange *call) {
    write_delta(call, json_pack("{s:s, s:s}", "role", "assistant", "content", ""), NULL);
}

static void write_output(exchange *call, output_kind kind, const json_t *event) {
    if (kind == OUTPUT_CALL) {
        json_t *indexed = tool_call_of(event);
        json_object_set(indexed, "index", json_object_get(event, "index"));
        write_delta(call, json_pack("{s:[o]}", "tool_calls", indexed), event);
    } else {
        const char *key = kind == OUTPUT_TEXT ? "content" : "reasoning_content";
        write_delta(call, json_pack("{s:O}", key, json_object_get(event, "text")), event);
    }
}

static void close_stream(exchange *call, const json_t *result) {
    openai_close(call, chunk_object, choice_of("delta", json_object(), NULL), result);
}

static const stream_format stream = {EVENT_STREAM,      open_stream,  write_output,
                                     openai_keep_alive, close_stream, openai_fail};
const dialect openai_chat = {.translate = translate, .answer = answer, .stream = &stream};
