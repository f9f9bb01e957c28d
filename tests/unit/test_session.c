/* Generation, snapshots and refusals, on a real engine. */
#include "base/file.h"
#include "session/draft.h"
#include "support/sessions.h"

#include <string.h>

static bool collect(const hearth_piece *piece, void *text) {
    buffer_append(text, piece->text, piece->size);
    return true;
}

static char *reply(hearth_session *session, const hearth_tokens *prompt, hearth_generate_options options,
                   hearth_ending *ending) {
    buffer text = {0};
    options.size = sizeof options;
    give_prompt(session, prompt, prompt->count);
    assert_ok(hearth_session_generate(session, &options, collect, &text, ending, &test_error));
    return buffer_take(&text);
}

static void drafts_change_nothing_but_the_time(void **unused) {
    (void)unused;
    static const char text[] = "for name in names:\n    print(name.strip().lower(), file=sys.stderr)\n"
                               "for name in names:\n    print(name.strip().lower(), file=sys.stderr)\nfor name in";
    hearth_model *model = open_model(TEST_MODEL("q8_0"), (hearth_model_options){0});
    hearth_session *drafting = open_session(model);
    hearth_session *plain = open_session(model);
    hearth_tokens prompt = {0};
    assert_ok(hearth_tokenize(model, text, strlen(text), HEARTH_TEXT_START, &prompt, &test_error));
    for (int round = 0; round < 2 && hearth_model_profile(model)->grid == 1; round++) {
        hearth_generate_options options = {.max_tokens = 28,
                                           .sampling = {.temperature = 0.4F * (float)round, .seed = 7}};
        char *fast = reply(drafting, &prompt, options, NULL);
        options.no_speculation = true;
        char *slow = reply(plain, &prompt, options, NULL);
        assert_string_equal(fast, slow);
        assert_true(same_logits(drafting, plain));
        assert_true(hearth_session_metrics(drafting)->accepted_tokens > 4);
        assert_int_equal(hearth_session_metrics(plain)->drafted_tokens, 0);
        free(slow);
        free(fast);
    }
    hearth_ending ending;
    hearth_generate_options stopping = {
        .max_tokens = 28, .stops = (const char *[]){"never", "rip()."}, .stop_count = 2};
    char *cut = reply(drafting, &prompt, stopping, &ending);
    assert_string_equal(cut, " names:\n    print(name.st");
    assert_int_equal(ending.finish, HEARTH_FINISH_STOP);
    assert_int_equal(ending.stop_index, 1);
    free(cut);
    hearth_tokens_free(&prompt);
    hearth_session_close(plain);
    hearth_session_close(drafting);
    hearth_model_close(model);
}

static void a_prediction_is_followed_past_its_mistakes(void **unused) {
    (void)unused;
    static const char text[] = "Days: Monday, Tuesday,";
    static const char *const predictions[] = {NULL, " wednesday, thursday Friday, Someday, Sunday", "\xFF 1 2 3 4 5"};
    hearth_model *model = open_model(TEST_MODEL("q8_0"), (hearth_model_options){0});
    hearth_tokens prompt = {0};
    assert_ok(hearth_tokenize(model, text, strlen(text), HEARTH_TEXT_START, &prompt, &test_error));
    for (size_t i = 0; i < COUNT_OF(predictions); i++) {
        hearth_session *session = open_session(model);
        char *days =
            reply(session, &prompt, (hearth_generate_options){.max_tokens = 7, .prediction = predictions[i]}, NULL);
        assert_string_equal(days, " Wednesday, Thursday, Friday, Saturday");
        assert_int_equal(hearth_session_metrics(session)->accepted_tokens >= 3, i == 1);
        free(days);
        hearth_session_close(session);
    }
    hearth_tokens_free(&prompt);
    hearth_model_close(model);
}

static void a_draft_source_is_copied_only_on_a_grid_of_1(void **unused) {
    (void)unused;
    static const char text[] = "Days: Monday, Tuesday,";
    hearth_generate_options options = {.max_tokens = 9,
                                       .draft_source = "On Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday"};
    for (uint32_t grid = 0; grid <= 8; grid += 8) {
        hearth_model *model = open_model(TEST_MODEL("q8_0"), (hearth_model_options){.grid = grid});
        hearth_session *session = open_session(model);
        hearth_tokens prompt = {0};
        assert_ok(hearth_tokenize(model, text, strlen(text), HEARTH_TEXT_START, &prompt, &test_error));
        char *days = reply(session, &prompt, options, NULL);
        assert_string_equal(days, " Wednesday, Thursday, Friday, Saturday, Sunday");
        assert_int_equal(hearth_session_metrics(session)->accepted_tokens > 0, hearth_model_profile(model)->grid == 1);
        free(days);
        hearth_tokens_free(&prompt);
        hearth_session_close(session);
        hearth_model_close(model);
    }
}

static void the_drafter_copies_at_length_and_leaves_noise_alone(void **unused) {
    (void)unused;
    hearth_token tokens[700];
    hearth_token draft[15];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(tokens); i++)
        tokens[i] = i < 600 ? (hearth_token)random_below(&seed, 40) : tokens[i - 500];
    drafter drafts = {.free_rows = 3};
    size_t wasted = 0;
    for (size_t count = 300; count < 660; count++) {
        drafter_follow(&drafts, tokens, count);
        wasted += count < 600 ? drafter_propose(&drafts, tokens, count, draft, COUNT_OF(draft)) : 0;
    }
    assert_uint_in_range(wasted, 0, 10);
    size_t length = drafter_propose(&drafts, tokens, 659, draft, COUNT_OF(draft));
    assert_uint_in_range(length, 8, 15);
    assert_memory_equal(draft, tokens + 659, length * sizeof *draft);
    drafter_free(&drafts);
}

static void a_seed_repeats_and_another_differs(void **unused) {
    (void)unused;
    hearth_model *model = open_model(TEST_MODEL("tiny"), (hearth_model_options){0});
    hearth_session *session = open_session(model);
    hearth_tokens prompt = {0};
    sample_tokens(model, 1, 20, &prompt);
    char *texts[3];
    for (size_t i = 0; i < 3; i++)
        texts[i] =
            reply(session, &prompt,
                  (hearth_generate_options){.max_tokens = 20, .sampling = {.temperature = 1, .seed = i / 2}}, NULL);
    assert_string_equal(texts[0], texts[1]);
    assert_string_not_equal(texts[0], texts[2]);
    for (size_t i = 0; i < 3; i++)
        free(texts[i]);
    hearth_tokens_free(&prompt);
    hearth_session_close(session);
    hearth_model_close(model);
}

static void refusals_change_nothing(void **unused) {
    (void)unused;
    hearth_model *model = open_model(TEST_MODEL("tiny"), (hearth_model_options){0});
    hearth_session *session = open_session(model);
    hearth_session *cold = open_session(model);
    hearth_token token = 0;
    assert_fails(hearth_session_next(session, NULL, &token, &test_error), HEARTH_INVALID, "empty");
    hearth_tokens prompt = {0};
    sample_tokens(model, 2, 40, &prompt);
    give_prompt(session, &prompt, 40);
    assert_fails(hearth_session_append(session, (hearth_token[]){1, -1}, 2, &test_error), HEARTH_INVALID,
                 "position 41");
    assert_fails(hearth_session_rewind(session, 41, &test_error), HEARTH_INVALID, "41 of 40");
    assert_fails(hearth_session_prompt(session, &(hearth_prompt){0}, &test_error), HEARTH_INVALID, "INIT");
    assert_fails(hearth_session_save(session, "no/such/folder", &test_error), HEARTH_NOT_FOUND, "no/such/folder");
    assert_fails(hearth_session_restore(session, ".", &test_error), HEARTH_INVALID, "folder");

    buffer bytes = {0};
    assert_ok(hearth_session_save(session, "snapshot", &test_error));
    assert_ok(file_read("snapshot", GIB, &bytes, &test_error));
    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round;
        size_t at = random_below(&seed, round % 2 ? 900 : bytes.size);
        bytes.data[at] ^= 0x40;
        file_part damaged = {bytes.data, round % 3 ? bytes.size : at};
        assert_ok(file_replace_parts("damaged", &damaged, 1, FILE_PRIVATE, false, &test_error));
        assert_int_not_equal(hearth_session_restore(session, "damaged", &test_error), HEARTH_OK);
        bytes.data[at] ^= 0x40;
    }
    give_prompt(cold, &prompt, 40);
    assert_true(same_tokens(session, cold));
    assert_equals_cold(session, cold);
    buffer_free(&bytes);
    hearth_tokens_free(&prompt);
    hearth_session_close(cold);
    hearth_session_close(session);
    hearth_model_close(model);
}

static void expect_refusal(const char *path, hearth_model_options options, hearth_status status, const char *cause) {
    hearth_model *model = NULL;
    options.size = sizeof options;
    assert_fails(hearth_model_open(path, &options, &model, &test_error), status, cause);
    assert_null(model);
}

static void a_bad_model_or_option_is_named(void **unused) {
    (void)unused;
    const char *tiny = TEST_MODEL("tiny");
    hearth_model_options defaults = {0};
    buffer bytes = {0};
    assert_ok(file_read(tiny, GIB, &bytes, &test_error));
    assert_ok(file_replace("header.gguf", bytes.data, 5000, FILE_PRIVATE, &test_error));
    assert_ok(file_replace("weights.gguf", bytes.data, bytes.size - 1000, FILE_PRIVATE, &test_error));
    assert_ok(file_replace("notes.txt", "hello", 5, FILE_PRIVATE, &test_error));
    buffer_free(&bytes);
    expect_refusal("absent.gguf", defaults, HEARTH_NOT_FOUND, "absent.gguf");
    expect_refusal("header.gguf", defaults, HEARTH_BAD_MODEL, "cut off");
    expect_refusal("weights.gguf", defaults, HEARTH_BAD_MODEL, "cut off");
    expect_refusal("notes.txt", defaults, HEARTH_BAD_MODEL, "no format");
    expect_refusal(tiny, (hearth_model_options){.context = 1 << 20}, HEARTH_CONTEXT_EXCEEDED, "trained for");
    expect_refusal(tiny, (hearth_model_options){.device = "npu"}, HEARTH_NOT_FOUND, "CPU");
    expect_refusal(tiny, (hearth_model_options){.kv_type = "f8"}, HEARTH_UNSUPPORTED, "q8_0");
    expect_refusal(tiny, (hearth_model_options){.engine = "../other"}, HEARTH_NOT_FOUND, "no engine");
    expect_refusal(tiny, (hearth_model_options){.engine_options = "{\"x\": 1}"}, HEARTH_UNSUPPORTED, "\"x\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drafts_change_nothing_but_the_time),
        cmocka_unit_test(a_prediction_is_followed_past_its_mistakes),
        cmocka_unit_test(a_draft_source_is_copied_only_on_a_grid_of_1),
        cmocka_unit_test(the_drafter_copies_at_length_and_leaves_noise_alone),
        cmocka_unit_test(a_seed_repeats_and_another_differs),
        cmocka_unit_test(refusals_change_nothing),
        cmocka_unit_test(a_bad_model_or_option_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
