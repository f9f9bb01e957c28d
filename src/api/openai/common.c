#include "api/openai/common.h"

#include "api/served.h"

hearth_status openai_take_common(exchange *call) {
    static const field fields[] = {
        COPY("max_tokens"),          COPY("response_format"),      REFUSE_UNLESS("n", 1),
        REFUSE_UNLESS("best_of", 1), REFUSE_UNLESS("echo", false), {0},
    };
    TRY(fields_take(call, call->body, fields));
    request_drop_if_negative(call, "max_tokens");
    return fields_take_sampling(call, call->body);
}

json_t *openai_envelope(const exchange *call, const char *object, json_t *choice, const json_t *result) {
    if (choice)
        json_object_update_new(
            choice, json_pack("{s:i, s:O?}", "index", 0, "finish_reason", json_object_get(result, "finish")));
    return json_pack("{s:s+, s:s, s:I, s:o, s:[o*]}", "id", text_starts_with(object, "chat") ? "chatcmpl-" : "cmpl-",
                     call->id.text, "object", object, "created", (json_int_t)call->created, "model",
                     json_from_text(call->model), "choices", choice);
}

/* Hearth's own addition: where the time went inside the model's worker. */
static json_t *timings_of(const json_t *result) {
    const json_t *usage = json_object_get(result, "usage");
    return json_pack("{s:O?, s:O?, s:O?, s:O?, s:O?}", "ttft_ms", field_at(result, "ttft_ms"), "total_ms",
                     field_at(result, "total_ms"), "restore_ms", field_at(usage, "restore_ms"), "prefill_ms",
                     field_at(usage, "prefill_ms"), "decode_ms", field_at(usage, "decode_ms"));
}

json_t *openai_with_usage(json_t *envelope, const json_t *result) {
    json_object_set_new(envelope, "timings", timings_of(result));
    json_int_t prompt = usage_count(result, "prompt_tokens"), completion = usage_count(result, "completion_tokens");
    json_object_set_new(envelope, "usage",
                        json_pack("{s:I, s:I, s:I, s:{s:I, s:I}}", "prompt_tokens", prompt, "completion_tokens",
                                  completion, "total_tokens", prompt + completion, "prompt_tokens_details",
                                  "cached_tokens", usage_count(result, "cached_tokens"), "evaluated_tokens",
                                  usage_count(result, "evaluated_tokens")));
    return envelope;
}

void openai_keep_alive(exchange *call) { buffer_puts(&call->out, ": keep-alive\n\n"); }

static void write_end_mark(exchange *call) { buffer_puts(&call->out, "data: [DONE]\n\n"); }

void openai_close(exchange *call, const char *object, json_t *choice, const json_t *result) {
    write_event(call, NULL, openai_envelope(call, object, choice, result));
    if (json_flag_at(json_object_get(call->body, "stream_options"), "include_usage", false))
        write_event(call, NULL, openai_with_usage(openai_envelope(call, object, NULL, NULL), result));
    write_end_mark(call);
}

void openai_fail(exchange *call) {
    write_event(call, NULL, openai_error(call));
    write_end_mark(call);
}

json_t *openai_error(const exchange *call) {
    buffer message = {0};
    /* Clients shorten their history when they meet these words. */
    if (call->error.status == HEARTH_CONTEXT_EXCEEDED)
        buffer_format(&message, "This model's maximum context length is %llu tokens: ",
                      (unsigned long long)call->error.available);
    buffer_puts(&message, call->error.message);
    json_t *shape =
        json_pack("{s:o, s:s, s:s?}", "message", json_from_text(message.data), "type",
                  exchange_status(call) < 500 ? "invalid_request_error" : "server_error", "param", call->faulty_field);
    buffer_free(&message);
    return json_pack("{s:o}", "error", exchange_describe_error(call, shape));
}

static json_t *model_entry(const char *name, const json_t *model) {
    return json_pack("{s:o, s:s, s:I, s:s}", "id", json_from_text(name), "object", "model", "created",
                     (json_int_t)(json_integer_at(model, "modified_ms", 0) / 1000), "owned_by", "hearth");
}

hearth_status openai_models(exchange *call) {
    json_t *models = NULL;
    TRY(served_list(call->options, &models, &call->error));
    json_t *entries = json_array(), *model = NULL;
    const char *name = NULL;
    json_object_foreach (models, name, model)
        json_array_append_new(entries, model_entry(name, model));
    write_line(call, json_pack("{s:s, s:o}", "object", "list", "data", entries));
    json_decref(models);
    return HEARTH_OK;
}

hearth_status openai_model(exchange *call) {
    json_t *wanted = json_from_text(call->path + strlen("/v1/models/")), *target = NULL, *models = NULL;
    call->faulty_field = "model";
    hearth_status status = served_choose(call->options, wanted, &call->model, &target, &call->error);
    if (status == HEARTH_OK && (status = served_list(call->options, &models, &call->error)) == HEARTH_OK)
        write_line(call, model_entry(call->model, json_object_get(models, call->model)));
    json_decref(models);
    json_decref(target);
    json_decref(wanted);
    return status;
}
