#include "base/json.h"

#include "base/file.h"
#include "base/json_fast.h"
#include "base/json_mend.h"
#include "base/text.h"
#include "base/utf8.h"

json_t *json_from_bytes(const char *data, size_t size) {
    buffer valid = {0};
    utf8_append_valid(&valid, data, size);
    json_t *value = json_stringn_nocheck(buffer_text(&valid), valid.size);
    buffer_free(&valid);
    return value;
}

json_t *json_from_text(const char *text) { return text ? json_from_bytes(text, strlen(text)) : json_null(); }

json_t *json_from_texts(const char *const *texts) {
    json_t *array = json_array();
    for (; texts && *texts; texts++)
        json_array_append_new(array, json_from_text(*texts));
    return array;
}

const char *json_text_at(const json_t *object, const char *key, const char *otherwise) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : otherwise;
}

int64_t json_integer_at(const json_t *object, const char *key, int64_t otherwise) {
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? json_integer_value(value) : otherwise;
}

double json_number_at(const json_t *object, const char *key, double otherwise) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : otherwise;
}

bool json_flag_at(const json_t *object, const char *key, bool otherwise) {
    const json_t *value = json_object_get(object, key);
    return json_is_boolean(value) ? json_is_true(value) : otherwise;
}

hearth_status json_parse(const char *text, size_t size, const char *name, json_t **value, hearth_error *error) {
    json_error_t fault;
    size_t mark = utf8_bom_size(text, size);
    *value = json_fast_parse(text + mark, size - mark);
    if (*value)
        return HEARTH_OK;
    buffer mended = {0};
    json_mend(&mended, text + mark, size - mark);
    *value = json_loadb(buffer_text(&mended), mended.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &fault);
    buffer_free(&mended);
    if (!*value)
        return FAIL(error, HEARTH_INVALID, "%s is not valid JSON in UTF-8: line %d: %s", name, fault.line, fault.text);
    return HEARTH_OK;
}

hearth_status json_read_file(const char *path, uint64_t limit, json_t **value, hearth_error *error) {
    buffer text = {0};
    *value = NULL;
    hearth_status status = file_read(path, limit, &text, error);
    if (status == HEARTH_OK)
        status = json_parse(buffer_text(&text), text.size, path, value, error);
    buffer_free(&text);
    return status;
}

static int append_dumped(const char *data, size_t size, void *out) {
    buffer_append(out, data, size);
    return 0;
}

void json_append_to(buffer *out, const json_t *value, size_t flags) {
    if (flags == JSON_COMPACT)
        json_fast_append(out, value);
    else
        json_dump_callback(value, append_dumped, out, flags | JSON_ENCODE_ANY);
}

hearth_status json_write_file(const char *path, const json_t *value, hearth_error *error) {
    buffer text = {0};
    json_append_to(&text, value, JSON_INDENT(2));
    buffer_putc(&text, '\n');
    hearth_status status = file_replace(path, text.data, text.size, FILE_PRIVATE, error);
    buffer_free(&text);
    return status;
}

json_t *json_from_error(const hearth_error *error) {
    json_t *value =
        json_pack("{s:s, s:o}", "code", hearth_status_name(error->status), "message", json_from_text(error->message));
    if (error->needed || error->available) {
        json_object_set_new(value, "needed", json_integer((json_int_t)error->needed));
        json_object_set_new(value, "available", json_integer((json_int_t)error->available));
    }
    return value;
}

hearth_status json_to_error(const json_t *value, hearth_error *error) {
    hearth_status status = failure(status_from_name(json_text_at(value, "code", NULL)));
    return FAIL_COUNTS(error, status, (uint64_t)json_integer_at(value, "needed", 0),
                       (uint64_t)json_integer_at(value, "available", 0), "%s",
                       json_text_at(value, "message", "the failure came without a message"));
}
