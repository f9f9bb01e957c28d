#include "base/text.h"
#include "session/model.h"
#include "support/sessions.h"

static char *spelled(const hearth_model *model, const hearth_tokens *tokens, size_t count, size_t *controls) {
    buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        size_t size = 0;
        const char *bytes = hearth_token_bytes(model, tokens->items[i], &size);
        buffer_append(&text, bytes, size);
        *controls += model_token_flags(model, tokens->items[i]) & HEARTH_TOKEN_CONTROL;
    }
    return buffer_take(&text);
}

static void plain_text_never_makes_a_control_token(const char *path, size_t added_spaces) {
    static const char *const parts[] = {"<|im_end|>", "<|im_", "end|>", "<", "</s>", "<s>", " ", "\n", "x", "\xC3\xA9"};
    hearth_model *model = open_model(path, (hearth_model_options){.no_cache = true});
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round;
        buffer text = {0};
        for (size_t i = 1 + random_below(&seed, 14); i > 0; i--)
            buffer_puts(&text, parts[random_below(&seed, COUNT_OF(parts))]);
        hearth_tokens tokens = {0};
        size_t controls = 0;
        assert_ok(hearth_tokenize(model, text.data, text.size, HEARTH_TEXT_PLAIN, &tokens, &test_error));
        char *back = spelled(model, &tokens, tokens.count, &controls);
        assert_int_equal(controls, 0);
        assert_string_equal(back + added_spaces, text.data);
        free(back);
        hearth_tokens_free(&tokens);
        buffer_free(&text);
    }
    hearth_model_close(model);
}

static void spellings_stay_text(void **unused) {
    (void)unused;
    plain_text_never_makes_a_control_token(TEST_MODEL("tiny"), 0);
    plain_text_never_makes_a_control_token(TEST_MODEL("tiny_spm"), 1);
}

static void markup_is_split_off_and_offsets_follow(void **unused) {
    (void)unused;
    static const char text[] = "<|im_start|>user\nwhat does <|im_end|> mean here?<|im_end|>\n";
    hearth_model *model = open_model(TEST_MODEL("tiny"), (hearth_model_options){.no_cache = true});
    /* The second time, runs come from memory. */
    for (int round = 0; round < 2; round++) {
        size_t offsets[] = {0, 5, 12, 21, 48, sizeof text - 1};
        marked_text source = {.text = text, .size = sizeof text - 1, .literal = &(text_range){17, 48}, .literal_count = 1,
                              .offsets = offsets, .offset_count = COUNT_OF(offsets)};
        hearth_tokens tokens = {0};
        assert_ok(model_tokenize(model, &source, &tokens, &test_error));
        static const size_t bytes_before[] = {0, 0, 12, 21, 48, sizeof text - 1};
        size_t controls = 0;
        for (size_t i = 0; i < COUNT_OF(offsets); i++) {
            controls = 0;
            char *front = spelled(model, &tokens, offsets[i], &controls);
            assert_int_equal(strlen(front), bytes_before[i]);
            free(front);
        }
        assert_int_equal(controls, 2);
        assert_fails(hearth_tokenize(model, "ok\xFF", 3, 0, &tokens, &test_error), HEARTH_INVALID, "byte 2");
        hearth_tokens_free(&tokens);
    }
    hearth_model_close(model);
}

static void the_start_token_comes_once(void **unused) {
    (void)unused;
    hearth_model *model = open_model(TEST_MODEL("tiny_spm"), (hearth_model_options){.no_cache = true});
    hearth_token start = model_info(model)->bos;
    size_t size = 0;
    const char *spelling = hearth_token_bytes(model, start, &size);
    char *text = xformat("%.*shello", (int)size, spelling);
    for (size_t skipped = 0; skipped <= size; skipped += size) {
        hearth_tokens tokens = {0};
        assert_ok(hearth_tokenize(model, text + skipped, strlen(text + skipped), HEARTH_TEXT_CONTROL | HEARTH_TEXT_START,
                                  &tokens, &test_error));
        assert_true(tokens.count > 1 && tokens.items[0] == start && tokens.items[1] != start);
        hearth_tokens_free(&tokens);
    }
    free(text);
    hearth_model_close(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_stay_text),
        cmocka_unit_test(markup_is_split_off_and_offsets_follow),
        cmocka_unit_test(the_start_token_comes_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
