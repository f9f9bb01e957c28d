/* POST /v1/messages and /v1/messages/count_tokens */
#include "api/anthropic/input.h"
#include "api/fields.h"
#include "api/routes.h"

static const char *error_type(unsigned status) {
    switch (status) {
    case 401:
        return "authentication_error";
    case 403:
        return "permission_error";
    case 404:
        return "not_found_error";
    case 413:
        return "request_too_large";
    case 503:
        return "overloaded_error";
    default:
        return status < 500 ? "invalid_request_error" : "api_error";
    }
}

json_t *anthropic_error(const exchange *call) {
    const hearth_error *error = &call->error;
    /* Clients shorten their history when they meet these words, and read the counts from them. */
    json_t *message = error->status == HEARTH_CONTEXT_EXCEEDED
                          ? json_sprintf("prompt is too long: %llu tokens > %llu maximum",
                                         (unsigned long long)error->needed, (unsigned long long)error->available)
                          : json_from_text(error->message);
    json_t *shape = json_pack("{s:s, s:o}", "type", error_type(exchange_status(call)), "message", message);
    return json_pack("{s:s, s:o}", "type", "error", "error", exchange_describe_error(call, shape));
}

/* The three kinds of input add up to the prompt. */
static json_t *usage_of(json_int_t prompt, json_int_t cached, json_int_t output) {
    return json_pack("{s:I, s:I, s:i, s:I}", "input_tokens", prompt - cached, "cache_read_input_tokens", cached,
                     "cache_creation_input_tokens", 0, "output_tokens", output);
}

static json_t *final_usage(const json_t *result) {
    return usage_of(usage_count(result, "prompt_tokens"), usage_count(result, "cached_tokens"),
                    usage_count(result, "completion_tokens"));
}

static const char *stop_reason(const json_t *result) {
    if (finished_by(result, "tool_calls"))
        return "tool_use";
    if (finished_by(result, "length"))
        return json_flag_at(result, "context_full", false) ? "model_context_window_exceeded" : "max_tokens";
    return field_at(result, "stop") ? "stop_sequence" : "end_turn";
}

static json_t *ending_of(const json_t *result) {
    return json_pack("{s:s, s:O?}", "stop_reason", stop_reason(result), "stop_sequence", field_at(result, "stop"));
}

static json_t *empty_message(const exchange *call, json_t *usage) {
    return json_pack("{s:s+, s:s, s:s, s:o, s:[], s:n, s:n, s:o}", "id", "msg_", call->id.text, "type", "message",
                     "role", "assistant", "model", json_from_text(call->model), "content", "stop_reason",
                     "stop_sequence", "usage", usage);
}

static json_t *text_block(output_kind kind, json_t *text) {
    if (kind == OUTPUT_TEXT)
        return json_pack("{s:s, s:o}", "type", "text", "text", text);
    return json_pack("{s:s, s:o, s:s}", "type", "thinking", "thinking", text, "signature", "");
}

static json_t *call_block(const json_t *made, json_t *input) {
    return json_pack("{s:s, s:O, s:O, s:o}", "type", "tool_use", "id", json_object_get(made, "id"), "name",
                     json_object_get(made, "name"), "input", input);
}

static json_t *answer(exchange *call, const json_t *result) {
    json_t *message = empty_message(call, final_usage(result)), *made = NULL;
    json_t *reasoning = json_object_get(result, "reasoning"), *text = json_object_get(result, "text");
    if (json_string_length(reasoning))
        append_at(message, "content", text_block(OUTPUT_REASONING, json_incref(reasoning)));
    if (json_string_length(text))
        append_at(message, "content", text_block(OUTPUT_TEXT, json_incref(text)));
    size_t i = 0;
    json_array_foreach (json_object_get(result, "tool_calls"), i, made)
        append_at(message, "content", call_block(made, parsed_arguments(made)));
    json_object_update_new(message, ending_of(result));
    return message;
}

static void open_stream(exchange *call) {
    json_t *message = empty_message(call, usage_of(call->prompt_tokens, call->cached_tokens, 0));
    write_typed_event(call, json_pack("{s:s, s:o}", "type", "message_start", "message", message));
}

/* `value` may be NULL. */
static void write_block_event(exchange *call, const char *step, const char *key, json_t *value) {
    write_typed_event(call, json_pack("{s:s+, s:I, s:o*}", "type", "content_block_", step, "index",
                                      (json_int_t)call->block_count, key, value));
}

static void close_block(exchange *call) {
    if (call->open_block == OUTPUT_NONE)
        return;
    write_block_event(call, "stop", "", NULL);
    call->block_count++;
    call->open_block = OUTPUT_NONE;
}

static void write_output(exchange *call, output_kind kind, const json_t *event) {
    static const struct {
        const char *type, *key, *source;
    } deltas[] = {
        [OUTPUT_TEXT] = {"text_delta", "text", "text"},
        [OUTPUT_REASONING] = {"thinking_delta", "thinking", "text"},
        [OUTPUT_CALL] = {"input_json_delta", "partial_json", "arguments"},
    };
    if (call->open_block != kind) {
        close_block(call);
        call->open_block = kind;
        write_block_event(call, "start", "content_block",
                          kind == OUTPUT_CALL ? call_block(event, json_object()) : text_block(kind, json_string("")));
    }
    write_block_event(call, "delta", "delta",
                      json_pack("{s:s, s:O}", "type", deltas[kind].type, deltas[kind].key,
                                json_object_get(event, deltas[kind].source)));
    if (kind == OUTPUT_CALL)
        close_block(call);
}

static void keep_alive(exchange *call) { write_typed_event(call, json_pack("{s:s}", "type", "ping")); }

static void close_stream(exchange *call, const json_t *result) {
    close_block(call);
    write_typed_event(call, json_pack("{s:s, s:o, s:o}", "type", "message_delta", "delta", ending_of(result), "usage",
                                      final_usage(result)));
    write_typed_event(call, json_pack("{s:s}", "type", "message_stop"));
}

static void fail_stream(exchange *call) { write_typed_event(call, anthropic_error(call)); }

static const stream_format stream = {EVENT_STREAM, open_stream, write_output, keep_alive, close_stream, fail_stream};
const dialect anthropic_messages = {.translate = anthropic_translate, .answer = answer, .stream = &stream};

static hearth_status translate_count(exchange *call) {
    request_set(call, "op", json_string("count"));
    return anthropic_translate(call);
}

static json_t *answer_count(exchange *call, const json_t *result) {
    (void)call;
    return json_pack("{s:O}", "input_tokens", json_object_get(result, "prompt_tokens"));
}

const dialect anthropic_count_tokens = {.translate = translate_count, .answer = answer_count};
