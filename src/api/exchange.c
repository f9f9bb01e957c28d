#include "api/exchange.h"

#include "api/bounds.h"
#include "api/fields.h"
#include "api/served.h"
#include "base/clock.h"
#include "base/hash.h"

#include <stdatomic.h>

static _Atomic uint64_t claimed_by_all;

void exchange_start(exchange *call, const api_options *options, const char *path) {
    digest random = {0};
    uv_random(NULL, NULL, &random, sizeof random, 0, NULL);
    *call = (exchange){.options = options, .path = path, .id = digest_text(random), .created = clock_unix_ms() / 1000};
}

hearth_status exchange_claim(exchange *call, uint64_t bytes) {
    call->claimed += bytes;
    if ((claimed_by_all += bytes) <= API_MAX_BODIES)
        return HEARTH_OK;
    claimed_by_all -= call->claimed;
    call->claimed = 0;
    return FAIL(&call->error, HEARTH_BUSY, "the requests' bodies would pass the limit of %s together; try again later",
                size_text(API_MAX_BODIES).text);
}

void exchange_free(exchange *call) {
    claimed_by_all -= call->claimed;
    json_decref(call->body);
    json_decref(call->request);
    json_decref(call->blocks);
    json_decref(call->block_logprobs);
    json_decref(call->declared_tools);
    buffer_free(&call->out);
    buffer_free(&call->block_text);
    free(call->model);
}

/* From just after a string's opening quote to just after its closing one. */
static const char *skip_string(const char *at, const char *end) {
    for (const char *quote; (quote = memchr(at, '"', (size_t)(end - at))); at = quote + 1) {
        const char *escapes = quote;
        while (escapes > at && escapes[-1] == '\\')
            escapes--;
        if ((quote - escapes) % 2 == 0)
            return quote + 1;
    }
    return end;
}

/* Before parsing, because a parsed value takes some fifty times the memory of its text. */
static hearth_status check_shape(exchange *call, const char *at, const char *end) {
    hearth_error *error = &call->error;
    int depth = 0, values = 0, objects = 0;
    while (at < end) {
        char byte = *at++;
        bool opens = byte == '[' || byte == '{';
        if (byte == '"')
            at = skip_string(at, end);
        else if (byte == ']' || byte == '}')
            depth--;
        else if (opens && ++depth > API_MAX_NESTING)
            return FAIL(error, HEARTH_INVALID, "the request body's nesting is deeper than %d levels", API_MAX_NESTING);
        else if ((opens || byte == ',') && ++values > API_MAX_VALUES)
            return FAIL(error, HEARTH_TOO_LARGE, "the request body has more than %d values", API_MAX_VALUES);
        else if (byte == '{' && ++objects > API_MAX_OBJECTS)
            return FAIL(error, HEARTH_TOO_LARGE,
                        "the request body has more than %d objects, such as messages and tools", API_MAX_OBJECTS);
    }
    return exchange_claim(call, (uint64_t)values * API_VALUE_BYTES);
}

static hearth_status parse_body(exchange *call, const char *text, size_t size) {
    TRY(check_shape(call, text, text + size));
    TRY(json_parse(text, size, "the request body", &call->body, &call->error));
    if (!json_is_object(call->body))
        return FAIL(&call->error, HEARTH_INVALID, "the request body must be a JSON object");
    return HEARTH_OK;
}

hearth_status exchange_translate(exchange *call, const dialect *speech, const buffer *body) {
    TRY(parse_body(call, buffer_text(body), body->size));
    const json_t *stream = json_object_get(call->body, "stream");
    if (stream && !json_is_null(stream) && !json_is_boolean(stream))
        return FAIL(&call->error, HEARTH_INVALID, "\"stream\" must be true or false");
    call->streams = speech->stream && json_flag_at(call->body, "stream", speech->streams_by_default);
    call->request = json_pack("{s:s}", "op", "reply");
    json_object_update(call->request, call->options->generation);
    TRY(speech->translate(call));
    const json_t *format = json_object_get(call->request, "response_format");
    if (field_is(format, "type", "grammar"))
        return field_refuse_type(call, "response_format", format);

    json_t *target = NULL;
    hearth_status status =
        served_choose(call->options, json_object_get(call->body, "model"), &call->model, &target, &call->error);
    if (status == HEARTH_OK)
        json_object_set_new(call->request, "target", target);
    else
        call->faulty_field = "model";
    return status;
}

unsigned exchange_status(const exchange *call) {
    switch (call->error.status) {
    case HEARTH_INVALID:
    case HEARTH_UNSUPPORTED:
    case HEARTH_CONTEXT_EXCEEDED:
        return 400;
    case HEARTH_DENIED:
        return text_equals(call->faulty_field, "Authorization") ? 401 : 403;
    case HEARTH_NOT_FOUND:
        return 404;
    case HEARTH_TOO_LARGE:
        return 413;
    case HEARTH_BUSY:
    case HEARTH_CANCELLED:
    case HEARTH_NO_MEMORY:
        return 503;
    default:
        return 500;
    }
}

json_t *exchange_describe_error(const exchange *call, json_t *shape) {
    json_t *details = json_from_error(&call->error);
    json_object_del(details, "message");
    if (call->error.status == HEARTH_NOT_FOUND && text_equals(call->faulty_field, "model"))
        json_object_set_new(details, "code", json_string("model_not_found"));
    json_object_update_new(shape, details);
    return shape;
}

void write_line(exchange *call, json_t *value) {
    json_append_to(&call->out, value, JSON_COMPACT);
    buffer_putc(&call->out, '\n');
    json_decref(value);
}

void write_event(exchange *call, const char *name, json_t *value) {
    if (name)
        buffer_format(&call->out, "event: %s\n", name);
    buffer_puts(&call->out, "data: ");
    write_line(call, value);
    buffer_putc(&call->out, '\n');
}

void write_typed_event(exchange *call, json_t *value) { write_event(call, json_text_at(value, "type", NULL), value); }

json_int_t usage_count(const json_t *result, const char *key) {
    return json_integer_at(json_object_get(result, "usage"), key, 0);
}

bool finished_by(const json_t *result, const char *finish) {
    return text_equals(json_text_at(result, "finish", NULL), finish);
}

json_t *parsed_arguments(const json_t *tool_call) {
    const char *text = json_text_at(tool_call, "arguments", "");
    json_t *arguments = NULL;
    return json_parse(text, strlen(text), "", &arguments, NULL) == HEARTH_OK ? arguments : json_object();
}
