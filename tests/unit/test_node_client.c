#include "support/unit.h"

#include "base/text.h"
#include "node/client.h"
#include "node/wire.h"

#include <uv.h>

static json_t *call(json_t *owned_request) {
    json_t *result = NULL;
    assert_ok(node_call(owned_request, NULL, NULL, &result, &test_error));
    json_decref(owned_request);
    return result;
}

static int64_t number_from(json_t *owned_request, const char *section, const char *key) {
    json_t *result = call(owned_request);
    int64_t number = json_integer_at(json_object_get(result, section), key, -1);
    json_decref(result);
    return number;
}

static int stop_node(void **state) {
    (void)state;
    json_decref(call(json_pack("{s:s}", "op", "stop")));
    return 0;
}

static json_t *request_about(const char *word, const char *owner) {
    buffer text = {0};
    for (int i = 0; i < 200; i++)
        buffer_format(&text, " %s", word);
    json_t *request = json_pack("{s:s, s:{s:s, s:i}, s:s, s:i, s:s*}", "op", "reply", "target", "model",
                                TEST_MODEL("tiny"), "threads", 1, "prompt", text.data, "max_tokens", 2, "owner", owner);
    buffer_free(&text);
    return request;
}

static int64_t cached_tokens(const char *word, const char *owner) {
    return number_from(request_about(word, owner), "usage", "cached_tokens");
}

static void call_from_thread(void *outcome) {
    json_t *request = request_about("thread", NULL);
    *(hearth_status *)outcome = node_call(request, NULL, NULL, NULL, NULL);
    json_decref(request);
}

static void threads_start_one_node_together(void **state) {
    (void)state;
    uv_thread_t threads[6];
    hearth_status outcomes[COUNT_OF(threads)];
    json_decref(request_about("seeds Jansson's hash tables", NULL));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(uv_thread_create(&threads[i], call_from_thread, &outcomes[i]), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        uv_thread_join(&threads[i]);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(outcomes[i], HEARTH_OK);
    assert_int_equal(number_from(json_pack("{s:s}", "op", "status"), "cache", "requests"), COUNT_OF(threads));
}

static bool until_text(const json_t *event, void *context) {
    (void)context;
    return !text_equals(json_text_at(event, "type", NULL), "text");
}

static void the_caller_can_cancel(void **state) {
    (void)state;
    json_t *request = request_about("cancel", NULL);
    json_t *result = request;
    assert_fails(node_call(request, until_text, NULL, &result, &test_error), HEARTH_CANCELLED, "cancelled");
    assert_null(result);
    json_decref(request);
    assert_true(cached_tokens("cancel", NULL) > 0);
}

static void forgetting_an_owner_empties_worker_and_store_and_spares_others(void **state) {
    assert_int_equal(cached_tokens("kept", "other"), 0);
    for (int stopped = 0; stopped < 2; stopped++) {
        assert_int_equal(cached_tokens("secret", "gone"), 0);
        if (stopped)
            stop_node(state);
        json_decref(call(json_pack("{s:s, s:s}", "op", "forget", "owner", "gone")));
    }
    assert_int_equal(cached_tokens("secret", "gone"), 0);
    assert_true(cached_tokens("kept", "other") > 0);
}

static void a_request_past_the_limit_is_refused(void **state) {
    (void)state;
    char *text = memset(xcalloc(NODE_MAX_MESSAGE + 1, 1), 'x', NODE_MAX_MESSAGE);
    json_t *request = json_pack("{s:s, s:o}", "op", "reply", "prompt", json_string_nocheck(text));
    assert_fails(node_call(request, NULL, NULL, NULL, &test_error), HEARTH_TOO_LARGE, "64");
    json_decref(request);
    free(text);
}

static void lines_are_the_same_however_the_bytes_arrive(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        buffer sent = {0};
        buffer joined = {0};
        wire_reader reader = {0};
        for (size_t left = random_below(&seed, 200); left > 0; left--)
            buffer_putc(&sent, "run {}\n\0\xff\""[random_below(&seed, 10)]);
        buffer_putc(&sent, '\n');
        for (size_t at = 0, step = 0; at < sent.size; at += step) {
            step = 1 + random_below(&seed, sent.size - at);
            buffer_append(&reader.bytes, sent.data + at, step);
            for (wire_message line; wire_next(&reader, &line);) {
                assert_ptr_equal(memchr(line.line, '\n', line.size), line.line + line.size - 1);
                buffer_append(&joined, line.line, line.size);
                json_t *object = NULL;
                bool parsed = wire_parse(line, &object, NULL) == HEARTH_OK;
                assert_int_equal(parsed, json_is_object(object));
                json_decref(object);
            }
        }
        assert_int_equal(joined.size, sent.size);
        assert_memory_equal(joined.data, sent.data, sent.size);
        buffer_free(&reader.bytes);
        buffer_free(&joined);
        buffer_free(&sent);
    }
}

static bool is_newer(const char *version, int built, const char *than_version, int than_built) {
    json_t *pair = json_pack("[{s:s, s:i}, {s:s, s:i}]", "version", version, "built", built, "version", than_version,
                             "built", than_built);
    bool newer = build_is_newer(json_array_get(pair, 0), json_array_get(pair, 1));
    json_decref(pair);
    return newer;
}

static void the_version_counts_before_the_time_of_the_build(void **state) {
    (void)state;
    assert_true(is_newer("0.10.0", 1, "0.9.3", 2));
    assert_true(is_newer("0.1.0", 2, "0.1.0", 1));
    assert_false(is_newer("0.1.0", 2, "0.1.0", 2));
    assert_false(is_newer("0.1.0", 2, "0.1.1", 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_start_one_node_together),
        cmocka_unit_test(the_caller_can_cancel),
        cmocka_unit_test(forgetting_an_owner_empties_worker_and_store_and_spares_others),
        cmocka_unit_test(a_request_past_the_limit_is_refused),
        cmocka_unit_test(lines_are_the_same_however_the_bytes_arrive),
        cmocka_unit_test(the_version_counts_before_the_time_of_the_build),
    };
    return cmocka_run_group_tests(tests, NULL, stop_node);
}
