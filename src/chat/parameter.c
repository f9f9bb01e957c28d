#include "chat/parameter.h"

#include "base/text.h"

static bool has_any(const json_t *schema, const char *const *keys) {
    for (; *keys; keys++)
        if (json_object_get(schema, *keys))
            return true;
    return false;
}

static bool has_type(const json_t *schema, const char *name) {
    const json_t *type = json_object_get(schema, "type");
    for (size_t i = 0; i < json_array_size(type); i++)
        if (text_equals(json_string_value(json_array_get(type, i)), name))
            return true;
    return text_equals(json_string_value(type), name);
}

static bool takes_any_text(const json_t *schema) {
    static const char *const limits[] = {"enum", "anyOf", "minLength", "maxLength", NULL};
    return parameter_is_bare(schema) && !has_any(schema, limits);
}

static bool takes_null(const json_t *schema) { return has_type(schema, "null") && !json_object_get(schema, "enum"); }

static bool some_branch(const json_t *schema, bool (*holds)(const json_t *branch)) {
    const json_t *branches = json_object_get(schema, "anyOf");
    for (size_t i = 0; i < json_array_size(branches); i++)
        if (holds(json_array_get(branches, i)))
            return true;
    return false;
}

bool parameter_is_bare(const json_t *schema) {
    static const char *const intricate[] = {"pattern", "const", "$ref", "allOf", "oneOf", "not", NULL};
    if (has_any(schema, intricate))
        return false;
    const json_t *choices = json_object_get(schema, "enum");
    for (size_t i = 0; i < json_array_size(choices); i++)
        if (!json_is_string(json_array_get(choices, i)))
            return false;
    if (json_object_get(schema, "anyOf"))
        return some_branch(schema, takes_any_text);
    return choices ? json_array_size(choices) > 0 : has_type(schema, "string");
}

json_t *parameter_value(const json_t *schema, const char *text, size_t size) {
    const size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL;
    json_t *value = NULL;
    if (!parameter_is_bare(schema)) {
        value = json_loadb(text, size, flags, NULL);
        value = value ? value : json_loadb(text, size, flags | JSON_DECODE_INT_AS_REAL, NULL);
    } else if (size == 4 && memcmp(text, "null", 4) == 0 && (takes_null(schema) || some_branch(schema, takes_null))) {
        value = json_null();
    }
    return value ? value : json_from_bytes(text, size);
}
