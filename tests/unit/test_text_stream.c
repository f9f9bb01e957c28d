#include "base/text.h"
#include "base/utf8.h"
#include "session/text_stream.h"
#include "support/unit.h"

static const char *const stops[] = {"ab\xE4\xB8\xAD", "bb", "aaab"};

/* With `seed`, in random pieces; else whole. */
static char *streamed(const buffer *bytes, uint64_t *seed) {
    text_stream stream = {.stops = stops, .stop_count = COUNT_OF(stops)};
    buffer out = {0};
    for (size_t at = 0, size = 0; at < bytes->size && !stream.stopped; at += size) {
        size = seed ? random_below(seed, 4) : bytes->size;
        size = MIN(size, bytes->size - at);
        size_t given = text_stream_add(&stream, bytes->data + at, size, at + size == bytes->size);
        assert_int_equal(utf8_valid_size(stream.text.data, given), given);
        buffer_append(&out, stream.text.data, given);
    }
    text_stream_free(&stream);
    return buffer_take(&out);
}

static void any_split_gives_the_same_valid_text(void **unused) {
    (void)unused;
    static const char *const parts[] = {"a",        "a",    "b",   " ", "\xE4\xB8\xAD", "\xF0\x9F\x94\xA5",
                                        "\xF0\x9F", "\xAD", "\xFF"};
    for (uint64_t round = 0; round < 3000; round++) {
        uint64_t seed = round;
        buffer bytes = {0};
        for (size_t i = 1 + random_below(&seed, 12); i > 0; i--)
            buffer_puts(&bytes, parts[random_below(&seed, COUNT_OF(parts))]);
        char *whole = streamed(&bytes, NULL);
        char *pieces = streamed(&bytes, &seed);
        assert_string_equal(pieces, whole);
        for (size_t i = 0; i < COUNT_OF(stops); i++)
            assert_null(strstr(whole, stops[i]));
        free(pieces);
        free(whole);
        buffer_free(&bytes);
    }
}

static void only_a_possible_stop_is_held_back(void **unused) {
    (void)unused;
    text_stream stream = {.stops = stops, .stop_count = COUNT_OF(stops)};
    assert_int_equal(text_stream_add(&stream, "x aa", 4, false), 2);
    assert_int_equal(text_stream_add(&stream, "c\xE4", 2, false), 3);
    assert_int_equal(text_stream_add(&stream, "\xB8\xAD-bb!", 6, false), 4);
    assert_true(stream.stopped);
    assert_int_equal(stream.stop_index, 1);
    text_stream_free(&stream);
    stream = (text_stream){.stops = (const char *[]){""}, .stop_count = 1};
    assert_fails(text_stream_check(&stream, &test_error), HEARTH_INVALID, "stop string");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_split_gives_the_same_valid_text),
        cmocka_unit_test(only_a_possible_stop_is_held_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
