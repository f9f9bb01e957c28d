#include "api/fields.h"

static const field sampling_fields[] = {
    COPY("temperature"),
    COPY("top_p"),
    COPY("top_k"),
    COPY("min_p"),
    COPY("seed"),
    COPY("stop"),
    COPY("logit_bias"),
    COPY("presence_penalty"),
    COPY("frequency_penalty"),
    COPY("repeat_penalty"),
    COPY("no_cache"),
    RENAME("repetition_penalty", "repeat_penalty"),
    RENAME("repeat_last_n", "repeat_window"),
    RENAME("ignore_eos", "ignore_end"),
    REFUSE_UNLESS("mirostat", 0),
    REFUSE_UNLESS("typical_p", 1),
    REFUSE_UNLESS("tfs_z", 1),
    REFUSE_UNLESS("top_a", 0),
    REFUSE_UNLESS("top_n_sigma", -1),
    REFUSE_UNLESS("dry_multiplier", 0),
    REFUSE_UNLESS("xtc_probability", 0),
    REFUSE_UNLESS("dynatemp_range", 0),
    REFUSE_UNLESS("min_tokens", 0),
    REFUSE_UNLESS("use_beam_search", false),
    REFUSE("samplers"),
    REFUSE("stop_token_ids"),
    REFUSE("grammar"),
    REFUSE("json_schema"),
    REFUSE("structured_outputs"),
    REFUSE("guided_json"),
    REFUSE("guided_regex"),
    REFUSE("guided_choice"),
    REFUSE("guided_grammar"),
    REFUSE("lora"),
    {0},
};

json_t *field_at(const json_t *object, const char *name) {
    json_t *value = json_object_get(object, name);
    return json_is_null(value) ? NULL : value;
}

bool field_is(const json_t *object, const char *name, const char *text) {
    return text_equals(json_text_at(object, name, NULL), text);
}

static bool is_harmless(const json_t *value, const char *harmless) {
    if ((json_is_array(value) || json_is_object(value) || json_is_string(value)) &&
        json_array_size(value) + json_object_size(value) + json_string_length(value) == 0)
        return true;
    json_t *allowed = harmless ? json_loads(harmless, JSON_DECODE_ANY, NULL) : NULL;
    bool same = json_is_number(value) && json_is_number(allowed)
                    ? json_number_value(value) == json_number_value(allowed)
                    : json_equal(value, allowed);
    json_decref(allowed);
    return same;
}

hearth_status fields_take(exchange *call, const json_t *source, const field *fields) {
    for (const field *each = fields; each->name; each++) {
        json_t *value = field_at(source, each->name);
        if (value && each->becomes)
            json_object_set(call->request, each->becomes, value);
        else if (value && !is_harmless(value, each->harmless))
            return field_refuse(call, each->name, each->harmless);
    }
    return HEARTH_OK;
}

hearth_status fields_take_sampling(exchange *call, const json_t *source) {
    TRY(fields_take(call, source, sampling_fields));
    if (json_integer_at(call->request, "seed", 0) == -1)
        json_object_del(call->request, "seed");
    request_drop_if_negative(call, "top_k");
    /* To clients, a window of -1 is the whole context and 0 is none. */
    int64_t window = json_integer_at(call->request, "repeat_window", 1);
    if (window == -1)
        request_set(call, "repeat_window", json_integer(INT32_MAX));
    if (window == 0)
        json_object_del(call->request, "repeat_penalty");
    return HEARTH_OK;
}

hearth_status field_require(exchange *call, const json_t *object, const char *name, json_type type) {
    static const char *const type_names[] = {[JSON_OBJECT] = "an object",
                                             [JSON_ARRAY] = "a list",
                                             [JSON_STRING] = "a string",
                                             [JSON_INTEGER] = "an integer"};
    const json_t *value = json_object_get(object, name);
    if (value && json_typeof(value) == type)
        return HEARTH_OK;
    call->faulty_field = name;
    return FAIL(&call->error, HEARTH_INVALID, "\"%s\" must be %s", name, type_names[type]);
}

hearth_status field_expect(exchange *call, const json_t *object, const char *name, json_type type) {
    return field_at(object, name) ? field_require(call, object, name, type) : HEARTH_OK;
}

hearth_status field_refuse(exchange *call, const char *name, const char *instead) {
    call->faulty_field = name;
    if (instead)
        return FAIL(&call->error, HEARTH_UNSUPPORTED, "this value of \"%s\" is not supported; send %s", name, instead);
    return FAIL(&call->error, HEARTH_UNSUPPORTED, "\"%s\" is not supported; leave it out", name);
}

hearth_status field_refuse_type(exchange *call, const char *name, const json_t *member) {
    const char *type = json_is_string(member) ? json_string_value(member) : json_text_at(member, "type", NULL);
    call->faulty_field = name;
    if (!type)
        return FAIL(&call->error, HEARTH_INVALID, "\"%s\" holds something without a \"type\"", name);
    return FAIL(&call->error, HEARTH_UNSUPPORTED, "the type \"%s\" is not supported in \"%s\"; leave it out", type,
                name);
}

void request_set(exchange *call, const char *key, json_t *value) {
    if (value)
        json_object_set_new(call->request, key, value);
}

void request_drop_if_negative(exchange *call, const char *key) {
    if (json_integer_at(call->request, key, 0) >= 0)
        return;
    json_object_del(call->request, key);
    request_set(call, key, json_incref(json_object_get(call->options->generation, key)));
}

void request_set_effort(exchange *call, const char *effort) {
    if (effort)
        request_set(call, "thinking", json_boolean(!text_equals(effort, "none") && !text_equals(effort, "minimal")));
}

void request_set_prompt(exchange *call, json_t *prompt, json_t *suffix) {
    bool fills_in = json_string_length(suffix) > 0;
    request_set(call, "prompt", json_incref(prompt));
    request_set(call, fills_in ? "suffix" : "raw", fills_in ? json_incref(suffix) : json_true());
}

void request_set_schema(exchange *call, json_t *schema) {
    request_set(call, "response_format",
                json_pack("{s:s, s:{s:O?}}", "type", "json_schema", "json_schema", "schema", schema));
}

void request_force_tool(exchange *call, json_t *name) {
    request_set(call, "tool_choice", json_pack("{s:s, s:{s:o?}}", "type", "function", "function", "name", name));
}

json_t *append_at(json_t *object, const char *key, json_t *item) {
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_array());
    json_array_append_new(json_object_get(object, key), item);
    return item;
}

void request_add_tool(exchange *call, json_t *name, json_t *description, json_t *parameters) {
    append_at(call->request, "tools",
              json_pack("{s:s, s:{s:o?, s:O*, s:O*}}", "type", "function", "function", "name", name, "description",
                        description, "parameters", parameters));
}

json_t *request_add_message(exchange *call, const char *role) {
    return append_at(call->request, "messages", json_pack("{s:s, s:s}", "role", role, "content", ""));
}

hearth_status request_add_system(exchange *call, const char *name) {
    json_t *content = field_at(call->body, name);
    if (!content || is_harmless(content, NULL))
        return HEARTH_OK;
    return message_add_content(call, request_add_message(call, "system"), "content", content, name);
}

json_t *request_last_message(const exchange *call) {
    json_t *messages = json_object_get(call->request, "messages");
    return json_array_get(messages, json_array_size(messages) - 1);
}

void request_continue_assistant(exchange *call) {
    if (field_is(request_last_message(call), "role", "assistant"))
        request_set(call, "continue", json_true());
}

/* Texts are gathered in a list and joined once, so that many small blocks cost no more than one large one. */
void message_add_text(json_t *message, const char *key, json_t *text) {
    json_t *before = json_object_get(message, key);
    if (json_string_length(text) == 0)
        return;
    if (json_is_array(before))
        json_array_append(before, text);
    else
        json_object_set_new(message, key,
                            json_string_length(before) ? json_pack("[O, O]", before, text) : json_incref(text));
}

static void join_texts(json_t *message, const char *key) {
    json_t *texts = json_object_get(message, key), *text = NULL;
    if (!json_is_array(texts))
        return;
    buffer joined = {0};
    size_t i = 0;
    json_array_foreach (texts, i, text) {
        buffer_puts(&joined, i ? "\n" : "");
        buffer_append(&joined, json_string_value(text), json_string_length(text));
    }
    json_object_set_new(message, key, json_stringn_nocheck(joined.data, joined.size));
    buffer_free(&joined);
}

void request_join_texts(exchange *call) {
    size_t i = 0;
    json_t *message = NULL;
    json_array_foreach (json_object_get(call->request, "messages"), i, message) {
        join_texts(message, "content");
        join_texts(message, "reasoning_content");
    }
}

hearth_status message_add_content(exchange *call, json_t *message, const char *key, json_t *content, const char *name) {
    if (content && !json_is_string(content) && !json_is_array(content)) {
        call->faulty_field = name;
        return FAIL(&call->error, HEARTH_INVALID, "\"%s\" must be a string or a list", name);
    }
    message_add_text(message, key, content);
    size_t i = 0;
    json_t *block = NULL;
    json_array_foreach (content, i, block) {
        if (!text_ends_with(json_text_at(block, "type", ""), "text"))
            return field_refuse_type(call, name, block);
        TRY(field_require(call, block, "text", JSON_STRING));
        message_add_text(message, key, json_object_get(block, "text"));
    }
    return HEARTH_OK;
}

void message_add_call(json_t *message, json_t *id, json_t *name, json_t *arguments) {
    append_at(message, "tool_calls",
              json_pack("{s:O*, s:s, s:{s:o?, s:O?}}", "id", id, "type", "function", "function", "name", name,
                        "arguments", arguments));
}
