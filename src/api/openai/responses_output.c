/* An answer is a list of items. One that is not streamed is built by the same steps, which then write no events. */
#include "api/openai/responses.h"

/* Takes over `details`. */
static void emit(exchange *call, const char *type, json_t *details) {
    json_t *event =
        json_pack("{s:s+, s:I}", "type", "response.", type, "sequence_number", (json_int_t)call->event_count++);
    json_object_update_new(event, details);
    if (call->streams)
        write_typed_event(call, event);
    else
        json_decref(event);
}

static json_t *item_id(const exchange *call) { return json_sprintf("item_%s_%zu", call->id.text, call->block_count); }

static void emit_item(exchange *call, const char *type, json_t *item) {
    emit(call, type, json_pack("{s:I, s:o}", "output_index", (json_int_t)call->block_count, "item", item));
}

/* An event about the open item's content. */
static void emit_within(exchange *call, const char *type, json_t *details) {
    json_object_update_new(
        details, json_pack("{s:o, s:I}", "item_id", item_id(call), "output_index", (json_int_t)call->block_count));
    if (call->open_block != OUTPUT_NONE)
        json_object_set_new(details, "content_index", json_integer(0));
    emit(call, type, details);
}

static void finish_item(exchange *call, json_t *item) {
    json_array_append(call->blocks, item);
    emit_item(call, "output_item.done", item);
    call->block_count++;
    call->open_block = OUTPUT_NONE;
}

static json_t *open_part(const exchange *call) {
    json_t *text = json_stringn_nocheck(buffer_text(&call->block_text), call->block_text.size);
    if (call->open_block == OUTPUT_REASONING)
        return json_pack("{s:s, s:o}", "type", "reasoning_text", "text", text);
    return json_pack("{s:s, s:o, s:[], s:O}", "type", "output_text", "text", text, "annotations", "logprobs",
                     call->block_logprobs);
}

/* `part` may be NULL. */
static json_t *open_item(const exchange *call, const char *status, json_t *part) {
    json_t *item = call->open_block == OUTPUT_REASONING
                       ? json_pack("{s:s, s:[]}", "type", "reasoning", "summary")
                       : json_pack("{s:s, s:s}", "type", "message", "role", "assistant");
    json_object_update_new(item,
                           json_pack("{s:o, s:s, s:[O*]}", "id", item_id(call), "status", status, "content", part));
    return item;
}

static void close_block(exchange *call, const char *status) {
    if (call->open_block == OUTPUT_NONE)
        return;
    json_t *part = open_part(call);
    emit_within(
        call, call->open_block == OUTPUT_TEXT ? "output_text.done" : "reasoning_text.done",
        json_pack("{s:O, s:O*}", "text", json_object_get(part, "text"), "logprobs", field_at(part, "logprobs")));
    emit_within(call, "content_part.done", json_pack("{s:O}", "part", part));
    finish_item(call, open_item(call, status, part));
    json_decref(part);
}

static void open_block(exchange *call, output_kind kind) {
    call->open_block = kind;
    buffer_free(&call->block_text);
    json_decref(call->block_logprobs);
    call->block_logprobs = json_array();
    emit_item(call, "output_item.added", open_item(call, "in_progress", NULL));
    emit_within(call, "content_part.added", json_pack("{s:o}", "part", open_part(call)));
}

static void add_text(exchange *call, output_kind kind, json_t *text, json_t *logprobs) {
    if (call->open_block != kind) {
        close_block(call, "completed");
        open_block(call, kind);
    }
    buffer_append(&call->block_text, json_string_value(text), json_string_length(text));
    json_array_extend(call->block_logprobs, logprobs);
    if (kind == OUTPUT_REASONING)
        emit_within(call, "reasoning_text.delta", json_pack("{s:O}", "delta", text));
    else
        emit_within(
            call, "output_text.delta",
            json_pack("{s:O, s:o}", "delta", text, "logprobs", logprobs ? json_incref(logprobs) : json_array()));
}

static void add_call(exchange *call, const json_t *made) {
    close_block(call, "completed");
    json_t *item = json_pack("{s:o, s:O, s:s}", "id", item_id(call), "call_id", json_object_get(made, "id"), "status",
                             "in_progress");
    json_object_update(item, json_object_get(call->declared_tools, json_text_at(made, "name", "")));
    bool is_custom = field_is(item, "type", "custom_tool_call");
    const char *key = is_custom ? "input" : "arguments";
    json_t *source = is_custom ? parsed_arguments(made) : json_incref((json_t *)made),
           *text = json_object_get(source, key);

    json_object_set_new(item, key, json_string(""));
    emit_item(call, "output_item.added", json_incref(item));
    emit_within(call, is_custom ? "custom_tool_call_input.delta" : "function_call_arguments.delta",
                json_pack("{s:O?}", "delta", text));
    emit_within(call, is_custom ? "custom_tool_call_input.done" : "function_call_arguments.done",
                json_pack("{s:O?, s:O?}", key, text, "name", json_object_get(item, "name")));
    json_object_update_new(item, json_pack("{s:O*, s:s}", key, text, "status", "completed"));
    finish_item(call, item);
    json_decref(source);
}

static json_t *response_of(const exchange *call, const char *status) {
    static const char *const echoed[] = {"temperature", "top_p",       "max_output_tokens", "metadata",
                                         "text",        "reasoning",   "tool_choice",       "parallel_tool_calls",
                                         "tools",       "instructions"};
    json_t *response =
        json_pack("{s:s+, s:s, s:I, s:o, s:s, s:O, s:n, s:n, s:n, s:b, s:b, s:s, s:[]}", "id", "resp_", call->id.text,
                  "object", "response", "created_at", (json_int_t)call->created, "model", json_from_text(call->model),
                  "status", status, "output", call->blocks, "error", "incomplete_details", "usage", "store", false,
                  "parallel_tool_calls", true, "tool_choice", "auto", "tools");
    /* An agent's tools and instructions are long, and would go out before the first token and in each keep-alive. */
    for (size_t i = 0; i < COUNT_OF(echoed) && !text_equals(status, "in_progress"); i++)
        json_object_set(response, echoed[i], field_at(call->body, echoed[i]));
    return response;
}

static json_t *usage_of(const json_t *result) {
    json_int_t input = usage_count(result, "prompt_tokens"), output = usage_count(result, "completion_tokens");
    return json_pack("{s:I, s:I, s:I, s:{s:I, s:i}, s:{s:I}}", "input_tokens", input, "output_tokens", output,
                     "total_tokens", input + output, "input_tokens_details", "cached_tokens",
                     usage_count(result, "cached_tokens"), "cache_write_tokens", 0, "output_tokens_details",
                     "reasoning_tokens", usage_count(result, "reasoning_tokens"));
}

static json_t *final_response(exchange *call, const json_t *result) {
    bool is_cut = finished_by(result, "length");
    const char *status = is_cut ? "incomplete" : "completed";
    close_block(call, status);
    json_t *response = response_of(call, status);
    json_object_set_new(response, "usage", usage_of(result));
    if (is_cut)
        json_object_set_new(response, "incomplete_details", json_pack("{s:s}", "reason", "max_output_tokens"));
    return response;
}

static json_t *answer(exchange *call, const json_t *result) {
    call->blocks = json_array();
    if (*json_text_at(result, "reasoning", ""))
        add_text(call, OUTPUT_REASONING, json_object_get(result, "reasoning"), NULL);
    if (json_string_length(json_object_get(result, "text")))
        add_text(call, OUTPUT_TEXT, json_object_get(result, "text"), field_at(result, "logprobs"));
    size_t i = 0;
    json_t *made = NULL;
    json_array_foreach (json_object_get(result, "tool_calls"), i, made)
        add_call(call, made);
    return final_response(call, result);
}

static void emit_response(exchange *call, const char *type, json_t *response) {
    emit(call, type, json_pack("{s:o}", "response", response));
}

/* An event, because Codex does not count a comment as a sign of life. */
static void keep_alive(exchange *call) { emit_response(call, "in_progress", response_of(call, "in_progress")); }

static void open_stream(exchange *call) {
    call->blocks = json_array();
    emit_response(call, "created", response_of(call, "in_progress"));
    keep_alive(call);
}

static void write_output(exchange *call, output_kind kind, const json_t *event) {
    if (kind == OUTPUT_CALL)
        add_call(call, event);
    else
        add_text(call, kind, json_object_get(event, "text"), field_at(event, "logprobs"));
}

static void close_stream(exchange *call, const json_t *result) {
    json_t *response = final_response(call, result);
    emit_response(call, json_text_at(response, "status", NULL), response);
}

static void fail_stream(exchange *call) {
    json_t *response = response_of(call, "failed");
    json_object_update_new(response, openai_error(call));
    emit_response(call, "failed", response);
}

static const stream_format stream = {EVENT_STREAM, open_stream, write_output, keep_alive, close_stream, fail_stream};
const dialect openai_responses = {.translate = responses_translate, .answer = answer, .stream = &stream};
