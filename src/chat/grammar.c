/* When calls are optional, the text is free until it spells the head of a call to a declared function. So a model
 * is never pushed into a call, and one that it does start has valid arguments. */
#include "chat/grammar.h"

#include "base/text.h"
#include "chat/parameter.h"

/* Bounded, or a weak model writes nothing else. */
#define JSON_SPACE "[ ]?|\\n[ \\t]{0,32}"
#define LOWEST_BOUND (-9e18)

static const char terminals[] = "TEXT: /(?s:.*)/\n"
                                "WS: /[ \\n\\t\\r]*/\n"
                                "GAP: /[ \\n]{1,2}/\n"
                                "CALL_ID: \"[CALL_ID]\" /[A-Za-z0-9]{9}/\n"
                                "bare[lazy]: TEXT \"\\n</parameter>\"\n";

/* JSON's strings are Lark's too. */
static void put_string(buffer *out, const char *before, const char *text, const char *after) {
    json_t *string = json_sprintf("%s%s%s", before, text, after);
    buffer_putc(out, ' ');
    json_append_to(out, string, JSON_ENCODE_ANY);
    json_decref(string);
}

/* Generators of schemas give a 64-bit integer its whole range, whose lower end llguidance cannot negate. */
static void raise_lowest_bounds(json_t *value) {
    for (size_t i = 0; i < json_array_size(value); i++)
        raise_lowest_bounds(json_array_get(value, i));
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member) {
        bool is_bound = text_equals(key, "minimum") || text_equals(key, "exclusiveMinimum");
        if (is_bound && json_number_value(member) < LOWEST_BOUND)
            json_object_set_new(value, key, json_real(LOWEST_BOUND));
        else
            raise_lowest_bounds(member);
    }
}

/* Takes over the schema. When lenient, keywords that llguidance lacks are passed over, not refused. */
static void put_schema(buffer *out, json_t *given, bool lenient) {
    json_t *schema = json_deep_copy(given);
    json_decref(given);
    raise_lowest_bounds(schema);
    json_object_set_new(schema, "x-guidance",
                        json_pack("{s:s, s:b}", "whitespace_pattern", JSON_SPACE, "lenient", lenient));
    buffer_puts(out, " %json ");
    json_append_to(out, schema, JSON_COMPACT);
    json_decref(schema);
}

static bool is_lenient(const json_t *function) { return !json_flag_at(function, "strict", false); }

static json_t *arguments_schema(const json_t *function, schema_rigour rigour) {
    json_t *given = request_get(function, "parameters");
    json_t *schema = rigour == SCHEMA_IGNORED ? json_object()
                     : given                  ? json_copy(given)
                                              : json_pack("{s:{}}", "properties");
    json_object_set_new(schema, "type", json_string("object"));
    if (rigour == SCHEMA_CLOSED && json_object_get(schema, "properties") &&
        !json_object_get(schema, "additionalProperties") && !json_object_get(schema, "allOf"))
        json_object_set_new(schema, "additionalProperties", json_false());
    return schema;
}

/* ---- XML arguments ---- */

static void put_bare_value(buffer *out, const json_t *schema, const char *rule) {
    const json_t *choices = json_object_get(schema, "enum");
    int64_t least = json_integer_at(schema, "minLength", 0), most = json_integer_at(schema, "maxLength", -1);
    if (choices) {
        for (size_t i = 0; i < json_array_size(choices); i++) {
            buffer_puts(out, i ? " |" : " (");
            put_string(out, "", json_string_value(json_array_get(choices, i)), PARAMETER_END);
        }
        buffer_puts(out, ")");
    } else if (least > 0 || most >= 0) {
        buffer_format(out, " %s_text\n%s_text[lazy]: (/(?s:.{%lld,", rule, rule, (long long)least);
        if (most >= 0)
            buffer_format(out, "%lld", (long long)most);
        buffer_puts(out, "})/ & ~/(?s:.*)\\n<\\/parameter>(?s:.*)/) \"\\n</parameter>\"");
    } else {
        buffer_puts(out, " bare");
    }
}

static void put_json_value(buffer *out, const json_t *function, json_t *schema) {
    static const char *const shared[] = {"$defs", "definitions"};
    json_t *alone = json_is_object(schema) ? json_copy(schema) : json_object();
    for (size_t i = 0; i < COUNT_OF(shared); i++) {
        json_t *definitions = json_object_get(json_object_get(function, "parameters"), shared[i]);
        if (definitions)
            json_object_set(alone, shared[i], definitions);
    }
    put_schema(out, alone, is_lenient(function));
    put_string(out, "", PARAMETER_END, "");
}

static bool is_required(const json_t *schema, const char *key) {
    const json_t *required = json_object_get(schema, "required");
    for (size_t i = 0; i < json_array_size(required); i++)
        if (text_equals(json_string_value(json_array_get(required, i)), key))
            return true;
    return false;
}

static void put_parameter(buffer *out, const json_t *function, const char *rule, const char *key, json_t *schema) {
    buffer_format(out, "%s:", rule);
    put_string(out, "<parameter=", key, ">\n");
    if (parameter_is_bare(schema))
        put_bare_value(out, schema, rule);
    else
        put_json_value(out, function, schema);
    buffer_putc(out, '\n');
}

/* Parameters come in any order, once each. A rule's 64 bits note which came: required ones from the low end, others
 * from the high end. Should the bits run out, a required one must come first and another may repeat. */
static void put_xml_arguments(buffer *out, const json_t *function, json_t *schema, size_t index) {
    json_t *properties = json_object_get(schema, "properties"), *property;
    buffer first = {0}, choices = {0};
    if (!properties)
        buffer_format(&choices, " | /<parameter=[A-Za-z0-9_.-]{1,64}>\\n/ bare \"\\n\" rest%zu::_\n", index);
    const char *key;
    unsigned number = 0, low = 0, high = 64;
    json_object_foreach (properties, key, property) {
        char *rule = xformat("parameter%zu_%u", index, number++);
        put_parameter(out, function, rule, key, property);
        if (low < high) {
            unsigned bit = is_required(schema, key) ? low++ : --high;
            buffer_format(&choices, " | %s \"\\n\" rest%zu::set_bit(%u) %%if bit_clear(%u)\n", rule, index, bit, bit);
        } else if (is_required(schema, key)) {
            buffer_format(&first, " %s \"\\n\"", rule);
        } else {
            buffer_format(&choices, " | %s \"\\n\" rest%zu::_\n", rule, index);
        }
        free(rule);
    }
    buffer_format(out, "arguments%zu:%s rest%zu::0x0\n", index, buffer_text(&first), index);
    buffer_format(out, "rest%zu::_ : \"</function>\"", index);
    if (low)
        buffer_format(out, " %%if is_ones([0:%u])", low);
    else
        buffer_puts(out, " %if ge(_, 0)");
    buffer_format(out, "\n%s", buffer_text(&choices));
    buffer_free(&first);
    buffer_free(&choices);
    json_decref(schema);
}

/* ---- Calls ---- */

/* Every head that scan.c takes, wherever it stands. */
static void put_free_call(buffer *out, const call_protocol *protocol, const char *name, size_t index) {
    buffer_format(out, "head%zu[lazy]: TEXT", index);
    if (protocol->shape == CALL_JSON) {
        buffer_puts(out, " \"\\\"name\\\"\" WS \":\" WS");
        put_string(out, "\"", name, "\"");
        buffer_puts(out, " WS \",\" WS /\"(arguments|parameters)\"/ WS \":\"");
    } else if (protocol->shape == CALL_XML) {
        put_string(out, "<function=", name, ">\n");
    } else {
        put_string(out, "", protocol->open_tag, "");
        buffer_puts(out, " WS");
        put_string(out, "", name, "");
        buffer_puts(out, " /(\\[CALL_ID\\][A-Za-z0-9]*)?/ \"[ARGS]\"");
    }
    buffer_format(out, "\ncall%zu: head%zu %s arguments%zu\n", index, index, protocol->shape == CALL_XML ? "" : "GAP?",
                  index);
}

/* The one way that the template writes it. */
static void put_exact_call(buffer *out, const call_protocol *protocol, const char *name, size_t index) {
    buffer_format(out, "call%zu:", index);
    if (protocol->shape == CALL_JSON) {
        put_string(out, "{\"name\": \"", name, "\", ");
        put_string(out, "\"", protocol->arguments_key, "\": ");
    } else if (protocol->shape == CALL_XML) {
        put_string(out, "<function=", name, ">\n");
    } else {
        put_string(out, "", name, "");
        buffer_puts(out, " CALL_ID? \"[ARGS]\"");
    }
    buffer_format(out, " arguments%zu%s\n", index, protocol->shape == CALL_JSON ? " \"}\"" : "");
}

static void put_calls(buffer *out, const output_rules *rules, const schema_rigour *rigours, bool exact) {
    size_t index;
    json_t *function;
    json_array_foreach (rules->functions, index, function) {
        (exact ? put_exact_call : put_free_call)(out, rules->protocol, json_text_at(function, "name", ""), index);
        json_t *schema = arguments_schema(function, rigours[index]);
        if (rules->protocol->shape == CALL_XML) {
            put_xml_arguments(out, function, schema, index);
            continue;
        }
        buffer_format(out, "arguments%zu:", index);
        put_schema(out, schema, is_lenient(function));
        buffer_putc(out, '\n');
    }
    buffer_puts(out, "call:");
    for (size_t i = 0; i < json_array_size(rules->functions); i++)
        buffer_format(out, "%s call%zu", i ? " |" : "", i);
    buffer_puts(out, "\ncalls:");
    put_string(out, "", rules->protocol->before, "");
    buffer_puts(out, " call (");
    put_string(out, "", rules->protocol->between, "");
    buffer_puts(out, " call)*");
    put_string(out, "", rules->protocol->after, "");
    buffer_puts(out, "?\n");
}

static void put_reasoning(buffer *out, const output_rules *rules) {
    if (rules->reasoning == REASONING_OVER) {
        buffer_puts(out, "reasoning: \"\"\n");
        return;
    }
    bool is_open = rules->reasoning == REASONING_OPEN;
    buffer_puts(out, "thought[lazy]: TEXT");
    put_string(out, "", rules->tags.close, "");
    buffer_puts(out, "\nreasoning: (");
    put_string(out, "", is_open ? "" : rules->tags.open, "");
    buffer_format(out, " thought GAP?)%s\n", is_open ? "" : "?");
}

char *grammar_write(const output_rules *rules, const schema_rigour *rigours) {
    bool has_calls = json_array_size(rules->functions) > 0, has_answer = rules_shape_answer(rules) && !rules->must_call;
    bool exact = rules->must_call || has_answer;
    buffer out = {0};
    if (exact) {
        buffer_format(&out, "start: reasoning (%s%s%s)\n", has_calls ? "calls" : "",
                      has_calls && has_answer ? " | " : "", has_answer ? "answer" : "");
        put_reasoning(&out, rules);
    } else {
        buffer_puts(&out, "start: call* TEXT\n");
    }
    if (has_answer && rules->grammar) {
        buffer_format(&out, "answer: %%lark {\n%s\n}\n", rules->grammar);
    } else if (has_answer) {
        buffer_puts(&out, "answer:");
        put_schema(&out, json_copy(rules->schema), false);
        buffer_putc(&out, '\n');
    }
    if (has_calls)
        put_calls(&out, rules, rigours, exact);
    buffer_puts(&out, terminals);
    return buffer_take(&out);
}
