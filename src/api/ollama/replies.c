/* POST /api/chat and /api/generate, which differ only in where the text goes. */
#include "api/ollama/common.h"

json_t *ollama_error(const exchange *call) {
    return exchange_describe_error(call, json_pack("{s:o}", "error", json_from_text(call->error.message)));
}

static hearth_status take_format(exchange *call) {
    json_t *format = field_at(call->body, "format");
    if (json_is_object(format))
        request_set_schema(call, format);
    else if (field_is(call->body, "format", "json"))
        request_set(call, "response_format", json_pack("{s:s}", "type", "json_object"));
    else if (format && !field_is(call->body, "format", ""))
        return field_refuse(call, "format", "\"json\" or a schema");
    return HEARTH_OK;
}

static hearth_status take_settings(exchange *call) {
    static const field fields[] = {
        COPY("logprobs"),
        COPY("top_logprobs"),
        RENAME("think", "thinking"),
        REFUSE("images"),
        REFUSE("template"),
        REFUSE("context"),
        {0},
    };
    static const field option_fields[] = {RENAME("num_predict", "max_tokens"), {0}};
    TRY(field_expect(call, call->body, "options", JSON_OBJECT));
    TRY(fields_take(call, call->body, fields));
    TRY(fields_take(call, field_at(call->body, "options"), option_fields));
    TRY(fields_take_sampling(call, field_at(call->body, "options")));
    request_drop_if_negative(call, "max_tokens");
    request_set_effort(call, json_text_at(call->body, "think", NULL));
    return take_format(call);
}

/* A request without input only loads the model, or with a keep_alive of 0 unloads it. */
static hearth_status only_load(exchange *call) {
    json_t *keep_alive = field_at(call->body, "keep_alive");
    if ((json_is_number(keep_alive) && json_number_value(keep_alive) == 0) || field_is(call->body, "keep_alive", "0") ||
        field_is(call->body, "keep_alive", "0s"))
        return field_refuse(call, "keep_alive", "no request to unload: idle models leave by themselves");
    request_set(call, "op", json_string("describe"));
    return HEARTH_OK;
}

static hearth_status take_message(exchange *call, const json_t *source) {
    static const field fields[] = {REFUSE("images"), {0}};
    static const char *const keys[][2] = {{"content", "content"},
                                          {"thinking", "reasoning_content"},
                                          {"tool_calls", "tool_calls"},
                                          {"tool_name", "name"},
                                          {"tool_call_id", "tool_call_id"}};
    TRY(field_require(call, source, "role", JSON_STRING));
    json_t *message = request_add_message(call, json_text_at(source, "role", NULL));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(message, keys[i][1], field_at(source, keys[i][0]));
    return fields_take(call, source, fields);
}

static hearth_status translate_chat(exchange *call) {
    TRY(take_settings(call));
    TRY(field_expect(call, call->body, "messages", JSON_ARRAY));
    json_t *messages = field_at(call->body, "messages"), *message = NULL;
    size_t i = 0;
    json_array_foreach (messages, i, message)
        TRY(take_message(call, message));
    request_continue_assistant(call);
    request_set(call, "tools", json_incref(field_at(call->body, "tools")));
    return json_array_size(messages) ? HEARTH_OK : only_load(call);
}

static hearth_status translate_generate(exchange *call) {
    TRY(take_settings(call));
    TRY(field_expect(call, call->body, "prompt", JSON_STRING));
    TRY(field_expect(call, call->body, "suffix", JSON_STRING));
    json_t *prompt = field_at(call->body, "prompt"), *suffix = field_at(call->body, "suffix");
    if (json_string_length(prompt) + json_string_length(suffix) == 0)
        return only_load(call);
    if (json_string_length(suffix) || json_flag_at(call->body, "raw", false)) {
        TRY(field_require(call, call->body, "prompt", JSON_STRING));
        request_set_prompt(call, prompt, suffix);
        return HEARTH_OK;
    }
    TRY(request_add_system(call, "system"));
    message_add_text(request_add_message(call, "user"), "content", prompt);
    request_join_texts(call);
    return HEARTH_OK;
}

/* An object of a stream that is not its last. Either text may be NULL. */
static json_t *part_of(const exchange *call, json_t *text, json_t *thinking, json_t *logprobs) {
    json_t *part = json_pack("{s:o, s:o, s:b, s:O*}", "model", json_from_text(call->model), "created_at",
                             ollama_time(call->created), "done", false, "logprobs", logprobs);
    bool is_chat = text_equals(call->path, "/api/chat");
    json_t *said =
        json_pack("{s:o, s:O*}", is_chat ? "content" : "response", text ? json_incref(text) : json_string(""),
                  "thinking", json_string_length(thinking) ? thinking : NULL);
    if (is_chat)
        json_object_set_new(said, "role", json_string("assistant"));
    json_object_update_new(part, is_chat ? json_pack("{s:o}", "message", said) : said);
    return part;
}

static json_t *with_call(json_t *part, const json_t *made, json_int_t index) {
    append_at(json_object_get(part, "message"), "tool_calls",
              json_pack("{s:O, s:{s:I, s:O, s:o}}", "id", json_object_get(made, "id"), "function", "index", index,
                        "name", json_object_get(made, "name"), "arguments", parsed_arguments(made)));
    return part;
}

static json_int_t nanoseconds(double milliseconds) { return (json_int_t)(milliseconds * 1e6); }

static json_t *with_ending(json_t *part, const json_t *result) {
    bool only_loaded = !field_at(result, "usage");
    const char *reason = finished_by(result, "length") ? "length" : "stop";
    json_object_update_new(part, json_pack("{s:b, s:s}", "done", true, "done_reason", only_loaded ? "load" : reason));
    if (only_loaded)
        return part;
    double total = json_number_at(result, "total_ms", 0), first = json_number_at(result, "ttft_ms", total);
    json_object_update_new(
        part, json_pack("{s:I, s:I, s:I, s:I, s:I, s:I}", "total_duration", nanoseconds(total), "prompt_eval_count",
                        usage_count(result, "prompt_tokens"), "prompt_eval_cached_count",
                        usage_count(result, "cached_tokens"), "prompt_eval_duration", nanoseconds(first), "eval_count",
                        usage_count(result, "completion_tokens"), "eval_duration", nanoseconds(total - first)));
    return part;
}

static json_t *answer(exchange *call, const json_t *result) {
    json_t *whole =
        part_of(call, field_at(result, "text"), field_at(result, "reasoning"), field_at(result, "logprobs"));
    size_t i = 0;
    json_t *made = NULL;
    json_array_foreach (json_object_get(result, "tool_calls"), i, made)
        with_call(whole, made, (json_int_t)i);
    return with_ending(whole, result);
}

static void write_output(exchange *call, output_kind kind, const json_t *event) {
    json_t *text = field_at(event, "text");
    json_t *part = part_of(call, kind == OUTPUT_TEXT ? text : NULL, kind == OUTPUT_REASONING ? text : NULL,
                           field_at(event, "logprobs"));
    write_line(call, kind == OUTPUT_CALL ? with_call(part, event, json_integer_at(event, "index", 0)) : part);
}

/* An empty part, because clients parse every line. */
static void keep_alive(exchange *call) { write_line(call, part_of(call, NULL, NULL, NULL)); }

static void close_stream(exchange *call, const json_t *result) {
    write_line(call, with_ending(part_of(call, NULL, NULL, NULL), result));
}

static void fail_stream(exchange *call) { write_line(call, ollama_error(call)); }

static const stream_format stream = {"application/x-ndjson", NULL, write_output, keep_alive, close_stream, fail_stream};
const dialect ollama_chat = {translate_chat, answer, &stream, .streams_by_default = true};
const dialect ollama_generate = {translate_generate, answer, &stream, .streams_by_default = true};
