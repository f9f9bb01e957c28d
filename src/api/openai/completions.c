/* POST /v1/completions */
#include "api/openai/common.h"

#define DEFAULT_MAX_TOKENS 16

static const char object[] = "text_completion";

static hearth_status take_prompt(exchange *call) {
    json_t *prompt = field_at(call->body, "prompt"), *first = json_array_get(prompt, 0);
    bool is_batch = json_is_string(first) || json_is_array(first);
    if (!prompt)
        return field_require(call, call->body, "prompt", JSON_STRING);
    if (is_batch && json_array_size(prompt) > 1)
        return field_refuse(call, "prompt", "one prompt a request");
    TRY(field_expect(call, call->body, "suffix", JSON_STRING));
    request_set_prompt(call, is_batch ? first : prompt, field_at(call->body, "suffix"));
    return HEARTH_OK;
}

static hearth_status translate(exchange *call) {
    TRY(take_prompt(call));
    TRY(openai_take_common(call));
    if (!field_at(call->body, "max_tokens") && !field_at(call->request, "max_tokens"))
        request_set(call, "max_tokens", json_integer(DEFAULT_MAX_TOKENS));
    json_t *logprobs = field_at(call->body, "logprobs");
    if (logprobs && !json_is_false(logprobs)) {
        request_set(call, "logprobs", json_true());
        request_set(call, "top_logprobs", json_is_true(logprobs) ? NULL : json_incref(logprobs));
    }
    return HEARTH_OK;
}

static json_t *alternatives_of(const json_t *entry) {
    json_t *by_token = json_object(), *each = NULL;
    size_t i = 0;
    json_array_foreach (json_object_get(entry, "top_logprobs"), i, each) {
        const char *token = json_text_at(each, "token", "");
        if (!json_object_get(by_token, token))
            json_object_set(by_token, token, json_object_get(each, "logprob"));
    }
    return by_token;
}

/* Here logprobs are columns, with each token's offset in characters from the start of the answer. */
static json_t *columns_of(exchange *call, const json_t *logprobs) {
    json_t *columns = json_pack("{s:[], s:[], s:[], s:[]}", "tokens", "token_logprobs", "top_logprobs", "text_offset");
    for (size_t i = 0; i < json_array_size(logprobs); i++) {
        const json_t *entry = json_array_get(logprobs, i), *bytes = json_object_get(entry, "bytes");
        append_at(columns, "tokens", json_incref(json_object_get(entry, "token")));
        append_at(columns, "token_logprobs", json_incref(json_object_get(entry, "logprob")));
        append_at(columns, "top_logprobs", alternatives_of(entry));
        append_at(columns, "text_offset", json_integer((json_int_t)call->character_count));
        for (size_t j = 0; j < json_array_size(bytes); j++)
            call->character_count += (json_integer_value(json_array_get(bytes, j)) & 0xC0) != 0x80;
    }
    return columns;
}

/* `source` is an event or the result. */
static json_t *choice_of(exchange *call, const json_t *source) {
    const json_t *logprobs = field_at(source, "logprobs");
    return json_pack("{s:O, s:o?}", "text", json_object_get(source, "text"), "logprobs",
                     logprobs ? columns_of(call, logprobs) : NULL);
}

static json_t *answer(exchange *call, const json_t *result) {
    return openai_with_usage(openai_envelope(call, object, choice_of(call, result), result), result);
}

static void write_output(exchange *call, output_kind kind, const json_t *event) {
    if (kind == OUTPUT_TEXT)
        write_event(call, NULL, openai_envelope(call, object, choice_of(call, event), NULL));
}

static void close_stream(exchange *call, const json_t *result) {
    openai_close(call, object, json_pack("{s:s, s:n}", "text", "", "logprobs"), result);
}

static const stream_format stream = {EVENT_STREAM, NULL, write_output, openai_keep_alive, close_stream, openai_fail};
const dialect openai_completions = {.translate = translate, .answer = answer, .stream = &stream};
