/* Checks answers as text. Nothing that a model writes is ever run. */
#include "silicon/certify/exam.h"

#include <ctype.h>

static bool is_in_word(const char *at) {
    bool is_decimal_point = at[0] == '.' && isdigit((unsigned char)at[1]);
    return isalnum((unsigned char)at[0]) || at[0] == '_' || is_decimal_point;
}

/* Each word and sign, with a space on both sides. */
static char *spaced(const char *text) {
    buffer out = {0};
    buffer_putc(&out, ' ');
    for (const char *at = text; *at; at++) {
        if (isspace((unsigned char)*at) || *at == '`' || *at == '\\')
            continue;
        buffer_append(&out, *at == '\'' ? "\"" : at, 1);
        if (!is_in_word(at) || !is_in_word(at + 1))
            buffer_putc(&out, ' ');
    }
    return buffer_take(&out);
}

bool answer_contains(const char *answer, const char *phrase) {
    char *whole = spaced(answer), *part = spaced(phrase);
    bool found = strstr(whole, part) != NULL;
    free(part);
    free(whole);
    return found;
}

static size_t count_contained(const char *answer, const json_t *phrases) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(phrases); i++)
        count += answer_contains(answer, json_string_value(json_array_get(phrases, i)));
    return count;
}

/* How many of the functions in the sources the answer names. */
static size_t count_named(const json_t *sources, const char *answer) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const char *at = json_text_at(json_array_get(sources, i), "text", "");
        while ((at = strstr(at, "def "))) {
            at += strlen("def ");
            char *name = xmemdup(at, strcspn(at, "("));
            count += answer_contains(answer, name);
            free(name);
        }
    }
    return count;
}

bool task_is_solved(const json_t *tasks, const json_t *task, const char *answer) {
    const json_t *all = json_object_get(task, "all_of"), *any = json_object_get(task, "any_of");
    /* A list of functions locates nothing, and a copy of the file explains nothing. */
    if (count_named(json_object_get(tasks, "sources"), answer) > 1)
        return false;
    return count_contained(answer, all) == json_array_size(all) && (!any || count_contained(answer, any));
}

/* Arguments that the case does not name may be added. A query may hold more words than it must. */
static bool has_arguments(const json_t *call, json_t *wanted) {
    json_t *given = json_loads(json_text_at(call, "arguments", ""), 0, NULL), *value;
    const char *key;
    bool same = json_is_object(given);
    json_object_foreach (wanted, key, value) {
        bool is_query = text_equals(key, "query");
        same = same && (is_query ? answer_contains(json_text_at(given, key, ""), json_string_value(value))
                                 : json_equal(json_object_get(given, key), value));
    }
    json_decref(given);
    return same;
}

/* A copy of the whole question, or of the tool's whole result, is no answer. */
static bool answers_in_words(const json_t *wanted, const char *answer) {
    const json_t *messages = json_object_get(wanted, "messages");
    const char *last = json_text_at(json_array_get(messages, json_array_size(messages) - 1), "content", "");
    return answer_contains(answer, json_text_at(wanted, "says", "")) && !answer_contains(answer, last);
}

bool tool_case_is_met(const json_t *wanted, const json_t *result) {
    const json_t *calls = json_object_get(result, "tool_calls"), *call = json_array_get(calls, 0);
    const char *name = json_text_at(wanted, "call", NULL);
    if (!name)
        return !call && answers_in_words(wanted, json_text_at(result, "text", ""));
    return json_array_size(calls) == 1 && text_equals(json_text_at(call, "name", ""), name) &&
           has_arguments(call, json_object_get(wanted, "arguments"));
}
