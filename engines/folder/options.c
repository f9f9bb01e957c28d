#include "folder/options.h"

#include "base/text.h"

static bool has_type(json_t *value, json_type type) {
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        if (!json_is_string(member))
            return false;
    return type == JSON_TRUE ? json_is_boolean(value) : json_typeof(value) == type;
}

static hearth_status refuse_key(const char *key, const option_rule *rules, hearth_error *error) {
    buffer known = {0};
    for (const option_rule *rule = rules; rule->key; rule++)
        buffer_format(&known, "%s%s", known.size ? ", " : "", rule->key);
    hearth_status status =
        FAIL(error, HEARTH_INVALID, "this engine has no option \"%s\"; it has %s", key, buffer_text(&known));
    buffer_free(&known);
    return status;
}

hearth_status options_parse(const char *text, const option_rule *rules, json_t **options, hearth_error *error) {
    static const char *const type_names[] = {
        [JSON_OBJECT] = "an object of strings", [JSON_STRING] = "a string", [JSON_TRUE] = "true or false"};
    TRY(json_parse(text, strlen(text), "the engine options", options, error));
    const char *key;
    json_t *value;
    json_object_foreach (*options, key, value) {
        const option_rule *rule = rules;
        while (rule->key && !text_equals(rule->key, key))
            rule++;
        if (!rule->key)
            return refuse_key(key, rules, error);
        if (!has_type(value, rule->type))
            return FAIL(error, HEARTH_INVALID, "the engine option \"%s\" must be %s", key, type_names[rule->type]);
    }
    return HEARTH_OK;
}
