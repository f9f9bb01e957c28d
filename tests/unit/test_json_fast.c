#include "support/unit.h"

#include "base/hash.h"
#include "base/json_fast.h"

#include <string.h>

static const char *const samples[] = {
    "{\"a\": [1, -2.5e+3, true, false, null, {}, []], \"a\\n\": {\"b\": \"\\\"\\\\\\/\\b\\f\\n\\r\\t\"}, \"a\": 0}",
    " [\"\\u00e9\\ud83d\\ude00\\u0000\\u001f x\", \"\xc3\xa9\xf0\x9f\x98\x80\x7f\", \"\", 9223372036854775807]\r\n",
    "\"\\u0041\"",
};

static void assert_agrees_with_jansson(const char *text, size_t size) {
    json_t *expected = json_loadb(text, size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    json_t *value = json_fast_parse(text, size);
    /* Jansson skips a NUL after a number, which is no JSON. */
    assert_true(value ? json_equal(value, expected) : !expected || memchr(text, 0, size));
    if (value) {
        buffer written = {0};
        char *reference = json_dumps(expected, JSON_COMPACT | JSON_ENCODE_ANY);
        json_fast_append(&written, value);
        assert_string_equal(written.data, reference);
        free(reference);
        buffer_free(&written);
    }
    json_decref(value);
    json_decref(expected);
}

static void mutated_texts_are_read_and_written_as_by_jansson(void **state) {
    (void)state;
    static const char odd[] = "\"\\u{}[],: 0d8e-.\n\xc3\x80";
    uint64_t seed = 1;
    for (size_t round = 0; round < 30000; round++) {
        const char *sample = samples[round % COUNT_OF(samples)];
        size_t size = round % 10 == 9 ? 1 + random_next(&seed) % strlen(sample) : strlen(sample);
        char *text = memcpy(xcalloc(size, 1), sample, size);
        for (uint64_t changes = random_next(&seed) % 3; changes > 0; changes--)
            text[random_next(&seed) % size] = odd[random_next(&seed) % sizeof odd];
        assert_agrees_with_jansson(text, size);
        free(text);
    }
}

static void deep_nesting_is_left_to_jansson(void **state) {
    (void)state;
    char text[1000];
    memset(text, '[', sizeof text / 2);
    memset(text + sizeof text / 2, ']', sizeof text / 2);
    json_t *value = NULL;
    assert_null(json_fast_parse(text, sizeof text));
    assert_int_equal(json_parse(text, sizeof text, "it", &value, NULL), HEARTH_OK);
    json_decref(value);
}

static void what_jansson_refuses_of_valid_json_is_mended(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"[\"a\\ud83d\", \"\\uDE00\\ud83d\\ud83d\\ude00\", \"\\\\ud83d\"]",
         "[\"a\\ufffd\", \"\\ufffd\\ufffd\\ud83d\\ude00\", \"\\\\ud83d\"]"},
        {"[18446744073709551615, -9223372036854775809, 7, 99999999999999999999e1, \"\\\"99999999999999999999\"]",
         "[18446744073709551615.0, -9223372036854775809.0, 7, 99999999999999999999e1, \"\\\"99999999999999999999\"]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *value = NULL, *expected = json_loads(cases[i][1], 0, NULL);
        assert_int_equal(json_parse(cases[i][0], strlen(cases[i][0]), "it", &value, NULL), HEARTH_OK);
        assert_true(json_equal(value, expected));
        json_decref(value);
        json_decref(expected);
        for (size_t size = 1; size < strlen(cases[i][0]); size++) {
            char *cut = memcpy(xcalloc(size, 1), cases[i][0], size);
            assert_int_equal(json_parse(cut, size, "it", &value, NULL), HEARTH_INVALID);
            free(cut);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mutated_texts_are_read_and_written_as_by_jansson),
        cmocka_unit_test(deep_nesting_is_left_to_jansson),
        cmocka_unit_test(what_jansson_refuses_of_valid_json_is_mended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
