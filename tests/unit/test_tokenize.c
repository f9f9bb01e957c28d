#include "base/file.h"
#include "base/text.h"
#include "session/private.h"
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
        marked_text source = {.text = text,
                              .size = sizeof text - 1,
                              .literal = &(text_range){17, 48},
                              .literal_count = 1,
                              .offsets = offsets,
                              .offset_count = COUNT_OF(offsets)};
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
        assert_ok(hearth_tokenize(model, text + skipped, strlen(text + skipped),
                                  HEARTH_TEXT_CONTROL | HEARTH_TEXT_START, &tokens, &test_error));
        assert_true(tokens.count > 1 && tokens.items[0] == start && tokens.items[1] != start);
        hearth_tokens_free(&tokens);
    }
    free(text);
    hearth_model_close(model);
}

/* A copy of the model in which one string of the header is another of the same length. */
static hearth_model *open_altered(const char *path, const char *from, const char *to) {
    buffer bytes = {0};
    assert_ok(file_read(path, GIB, &bytes, &test_error));
    char *place = (char *)text_find(bytes.data, bytes.size, from, strlen(from));
    assert_non_null(place);
    memcpy(place, to, strlen(from));
    assert_ok(
        file_replace_parts("altered.gguf", &(file_part){bytes.data, bytes.size}, 1, FILE_PRIVATE, false, &test_error));
    buffer_free(&bytes);
    return open_model("altered.gguf", (hearth_model_options){.no_cache = true, .context = 16});
}

static void a_very_long_run_is_tokenized(void **unused) {
    (void)unused;
    static const char *const units[] = {"a", " ", "=", "\xE4\xB8\xAD", " \xC2\xA0", "!\xE2\x80\xA6"};
    /* llama.cpp splits words for this tokenizer with std::regex, which recurses. */
    hearth_model *model = open_altered(TEST_MODEL("tiny"), "smollm", "gpt-4o");
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        buffer text = {0};
        for (int count = 0; count < 70000; count++)
            buffer_puts(&text, units[i]);
        hearth_tokens tokens = {0};
        size_t controls = 0;
        assert_ok(hearth_tokenize(model, text.data, text.size, HEARTH_TEXT_PLAIN, &tokens, &test_error));
        char *back = spelled(model, &tokens, tokens.count, &controls);
        assert_true(text_equals(back, text.data));
        free(back);
        hearth_tokens_free(&tokens);
        buffer_free(&text);
    }
    hearth_model_close(model);
}

static void pieces_give_the_tokens_of_the_whole(const char *path) {
    static const char *const parts[] = {"return", " ", "  ", "\n", "\n\n    ", "x1", "'s", "();", "\xC3\xA9", " the"};
    hearth_model *model = open_model(path, (hearth_model_options){.no_cache = true});
    buffer text = {0};
    for (uint64_t seed = 1; text.size < 100 * KIB;)
        buffer_puts(&text, parts[random_below(&seed, COUNT_OF(parts))]);
    hearth_tokens tokens = {0};
    hearth_tokens whole = {0};
    assert_ok(hearth_tokenize(model, text.data, text.size, HEARTH_TEXT_PLAIN, &tokens, &test_error));
    assert_ok(model->engine->tokenize(model->handle, text.data, text.size, &whole.items, &whole.count, &test_error));
    assert_int_equal(tokens.count, whole.count);
    assert_int_equal(tokens_shared(tokens.items, whole.items, whole.count), whole.count);
    hearth_tokens_free(&whole);
    hearth_tokens_free(&tokens);
    buffer_free(&text);
    hearth_model_close(model);
}

static void cutting_long_text_changes_no_token(void **unused) {
    (void)unused;
    pieces_give_the_tokens_of_the_whole(TEST_MODEL("tiny"));
    pieces_give_the_tokens_of_the_whole(TEST_MODEL("tiny_spm"));
}

static void a_character_without_a_token_is_an_error(void **unused) {
    (void)unused;
    hearth_model *model = open_altered(TEST_MODEL("tiny_spm"), "<0x00>", "<0x0g>");
    hearth_tokens tokens = {0};
    assert_fails(hearth_tokenize(model, "a\0b", 3, HEARTH_TEXT_PLAIN, &tokens, &test_error), HEARTH_ENGINE_FAILED,
                 "no token");
    hearth_tokens_free(&tokens);
    hearth_model_close(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_stay_text),
        cmocka_unit_test(markup_is_split_off_and_offsets_follow),
        cmocka_unit_test(the_start_token_comes_once),
        cmocka_unit_test(a_very_long_run_is_tokenized),
        cmocka_unit_test(cutting_long_text_changes_no_token),
        cmocka_unit_test(a_character_without_a_token_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
