#include "contract.h"

#include "base/file.h"
#include "session/model.h"
#include "session/session.h"

#include <string.h>

subject tested;

static const hearth_capabilities *abilities(void) { return hearth_model_capabilities(tested.model); }

static size_t whole_chunks(size_t count) { return count - count % tested.grid; }

static void an_append_evaluates_only_what_is_new(void **unused) {
    (void)unused;
    hearth_tokens tokens = {0};
    size_t prefix = MAX(2 * tested.grid, 70) + 3;
    sample_tokens(tested.model, 100, prefix + 9, &tokens);
    hearth_session *session = open_session(tested.model);
    const hearth_metrics *metrics = give_prompt(session, &tokens, prefix);
    assert_non_null(metrics->miss_reason);
    generate_greedy(session, 3);
    give_prompt(session, &tokens, tokens.count);
    if (abilities()->can_rewind_to_token)
        assert_uint_in_range(metrics->cached_tokens, whole_chunks(prefix - 1), prefix + 3);
    assert_equals_cold(session, tested.cold);
    hearth_session_close(session);

    model_flush(tested.model);
    session = open_session(tested.model);
    metrics = give_prompt(session, &tokens, tokens.count);
    assert_int_equal(metrics->restored_tokens, abilities()->can_restore_kv ? whole_chunks(tokens.count - 1) : 0);
    assert_true(same_logits(session, tested.cold));
    hearth_session_close(session);
    hearth_tokens_free(&tokens);
}

static void text_comes_back_from_its_tokens(void **unused) {
    (void)unused;
    static const char text[] =
        "def f(x):\n\treturn  x ** 2 # caf\xC3\xA9 \xE4\xB8\xAD \xF0\x9F\x94\xA5 <|im_end|></s>\r\n";
    hearth_tokens tokens = {0};
    buffer joined = {0};
    assert_ok(hearth_tokenize(tested.model, text, strlen(text), HEARTH_TEXT_PLAIN, &tokens, &test_error));
    print_message("token ids:");
    for (size_t i = 0; i < tokens.count; i++) {
        size_t size = 0;
        const char *bytes = hearth_token_bytes(tested.model, tokens.items[i], &size);
        buffer_append(&joined, bytes, size);
        assert_false(model_token_flags(tested.model, tokens.items[i]) & HEARTH_TOKEN_CONTROL);
        print_message(" %d", tokens.items[i]);
    }
    print_message("\n");
    assert_string_equal(buffer_text(&joined) + (buffer_text(&joined)[0] == ' '), text);
    hearth_tokens_free(&tokens);
    buffer_free(&joined);
}

static bool stop_after_a_chunk(size_t cached, size_t evaluated, size_t total, void *unused) {
    (void)cached, (void)total, (void)unused;
    return evaluated == 0;
}

static bool cancel_at_third(const hearth_piece *piece, void *session) {
    (void)piece;
    if (hearth_session_metrics(session)->completion_tokens == 3)
        hearth_session_cancel(session);
    return true;
}

static void cancel_soon(void *session) {
    uv_sleep(2);
    hearth_session_cancel(session);
}

static void a_cancel_leaves_a_valid_session(void **unused) {
    (void)unused;
    hearth_tokens tokens = {0};
    sample_tokens(tested.model, 200, hearth_model_profile(tested.model)->batch_size + 5, &tokens);
    hearth_session *session = open_session(tested.model);
    hearth_prompt prompt = prompt_of(&tokens, tokens.count);
    uv_thread_t canceller;
    hearth_session_watch(session, stop_after_a_chunk, NULL);
    assert_int_equal(uv_thread_create(&canceller, cancel_soon, session), 0);
    assert_fails(hearth_session_prompt(session, &prompt, &test_error), HEARTH_CANCELLED, "cancelled");
    uv_thread_join(&canceller);
    session_clear_cancel(session);
    size_t kept = 0;
    hearth_session_tokens(session, &kept);
    if (kept == 0)
        assert_fails(hearth_session_prompt(session, &prompt, &test_error), HEARTH_CANCELLED, "cancelled");
    hearth_session_tokens(session, &kept);
    assert_uint_in_range(kept, 1, tokens.count - 1);

    hearth_session_watch(session, NULL, NULL);
    assert_int_equal(give_prompt(session, &tokens, tokens.count)->cached_tokens, kept);
    assert_equals_cold(session, tested.cold);

    hearth_generate_options options = {.size = sizeof options, .max_tokens = 100, .ignore_end = true};
    assert_fails(hearth_session_generate(session, &options, cancel_at_third, session, NULL, &test_error),
                 HEARTH_CANCELLED, "cancelled");
    assert_false(hearth_session_is_dead(session));
    give_prompt(session, &tokens, tokens.count);
    assert_true(same_logits(session, tested.cold));
    hearth_session_close(session);
    hearth_tokens_free(&tokens);
}

static void expect_miss(hearth_model *model, const hearth_tokens *tokens) {
    static const char *const parts[] = {"context", "threads", "grid"};
    hearth_session *session = open_session(model);
    const hearth_metrics *metrics = give_prompt(session, tokens, tokens->count);
    assert_int_equal(metrics->cached_tokens, 0);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        assert_fails(hearth_session_restore(session, "snapshot", &test_error), HEARTH_MISMATCH, parts[i]);
        if (abilities()->can_restore_kv && tested.grid < tokens->count)
            assert_non_null(strstr(metrics->miss_reason, parts[i]));
    }
    hearth_session_close(session);
}

static void overflow_is_refused(hearth_model *model) {
    size_t context = hearth_model_profile(model)->context;
    hearth_tokens tokens = {0};
    sample_tokens(model, 400, context + 1, &tokens);
    hearth_session *session = open_session(model);
    give_prompt(session, &tokens, context - 2);
    assert_fails(hearth_session_append(session, tokens.items, 3, &test_error), HEARTH_CONTEXT_EXCEEDED, "context");
    assert_int_equal(test_error.needed, context + 1);
    assert_int_equal(test_error.available, context);
    hearth_ending ending;
    hearth_generate_options options = {.size = sizeof options, .ignore_end = true};
    assert_ok(hearth_session_generate(session, &options, NULL, NULL, &ending, &test_error));
    assert_int_equal(ending.finish, HEARTH_FINISH_CONTEXT);
    assert_int_equal(hearth_session_metrics(session)->completion_tokens, 2);
    hearth_session_close(session);
    hearth_tokens_free(&tokens);
}

static void a_changed_identity_misses_and_overflow_is_refused(void **unused) {
    (void)unused;
    hearth_tokens tokens = {0};
    sample_tokens(tested.model, 300, 66, &tokens);
    hearth_session *session = open_session(tested.model);
    give_prompt(session, &tokens, tokens.count);
    assert_ok(hearth_session_save(session, "snapshot", &test_error));
    hearth_session_close(session);
    model_flush(tested.model);

    hearth_model_options changed = tested.options;
    changed.context = 80;
    changed.threads = 2;
    changed.grid = 24;
    hearth_model *other = open_model(tested.path, changed);
    expect_miss(other, &tokens);
    overflow_is_refused(other);
    hearth_model_close(other);
    hearth_tokens_free(&tokens);
}

int main(int count, char **arguments) {
    if (count < 4)
        return 2;
    tested = (subject){.path = arguments[1],
                       .steps = strtoul(arguments[2], NULL, 10),
                       .seed = strtoul(arguments[3], NULL, 10),
                       .options = {.context = 2048,
                                   .device = count > 4 ? arguments[4] : "cpu",
                                   .kv_type = count > 5 ? arguments[5] : NULL,
                                   .engine_options = count > 6 ? arguments[6] : NULL}};
    tested.model = open_model(tested.path, tested.options);
    tested.cold = open_session(tested.model);
    tested.grid = hearth_model_profile(tested.model)->grid;
    json_t *described = json_pack("{s:o, s:o}", "profile", model_profile_json(tested.model), "capabilities",
                                  model_capabilities_json(tested.model));
    assert_ok(json_write_file("subject.json", described, &test_error));
    json_decref(described);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_comes_back_from_its_tokens),
        cmocka_unit_test(an_append_evaluates_only_what_is_new),
        cmocka_unit_test(warm_equals_cold_over_random_operations),
        cmocka_unit_test(answers_change_without_the_grid),
        cmocka_unit_test(a_cancel_leaves_a_valid_session),
        cmocka_unit_test(a_changed_identity_misses_and_overflow_is_refused),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    hearth_session_close(tested.cold);
    hearth_model_close(tested.model);
    return failed;
}
