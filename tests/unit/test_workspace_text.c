/* Reading text: secrets, logs and terms. */
#include "support/unit.h"

#include "workspace/index/terms.h"
#include "workspace/log/log.h"

static void assert_shown_as(const char *text, const char *shown) {
    source file;
    assert_int_equal(source_from_bytes(text, strlen(text), false, &file), EXCLUDED_NOT);
    assert_string_equal(buffer_text(&file.text), shown ? shown : text);
    source_free(&file);
}

static void secrets_go_and_code_about_them_stays(void **state) {
    (void)state;
    assert_shown_as("id = AKIA"
                    "0000000000EXAMPLE;",
                    "id = [secret];");
    assert_shown_as("\"-----BEGIN PRIVATE KEY-----\\nMIIE\\n-----END PRIVATE KEY-----\"",
                    "\"-----BEGIN PRIVATE KEY-----\\[secret]\\[secret]-----END PRIVATE KEY-----\"");
    assert_shown_as("if (starts(line, \"-----BEGIN PRIVATE KEY-----\"))\n    return read_key(line);\n", NULL);
    assert_shown_as("hf_hub_download_with_retries_and_a_progress_bar(task-sk-name)", NULL);
}

static size_t count_lines(const char *text) {
    size_t lines = 0;
    for (; (text = strchr(text, '\n')); text++)
        lines++;
    return lines;
}

static char *random_text(uint64_t *seed) {
    static const char *const pieces[] = {"\n",
                                         "\n",
                                         "\r\n",
                                         "\x1B[31m",
                                         "\x1B",
                                         "\x1B]0;",
                                         "error: ",
                                         "FAILED ",
                                         "a.c:12",
                                         "PASSED",
                                         " ",
                                         "sk-",
                                         "AKIA0",
                                         "\xC3\xA9",
                                         "\xFF",
                                         "x_y",
                                         "-----BEGIN PRIVATE KEY-----",
                                         "-----END",
                                         "0123456789abcdefghijklmnopqrstuvwxyz"};
    buffer text = {0};
    size_t first = random_below(seed, 4);
    for (size_t i = random_below(seed, 400); i > 0; i--)
        buffer_puts(&text, pieces[first + random_below(seed, COUNT_OF(pieces) - first)]);
    return buffer_take(&text);
}

static void any_text_keeps_its_line_numbers_and_any_log_its_budget(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (int round = 0; round < 500; round++) {
        char *text = random_text(&seed);
        source log;
        log_clean(text, strlen(text), "/shop", &log);
        assert_int_equal(count_lines(buffer_text(&log.text)), count_lines(text));
        assert_null(strchr(buffer_text(&log.text), '\x1B'));
        size_t budget = random_below(&seed, 2000);
        buffer condensed = {0};
        log_condense(&log, budget, &condensed);
        assert_true(condensed.size <= budget + budget / 4 + 32);
        buffer_free(&condensed);
        source_free(&log);
        free(text);
    }
}

static void spellings_of_a_name_meet(void **state) {
    (void)state;
    static const char text[] = "HTTPServer.parseHeaders(retry_count)";
    static const char *const found[] = {"http", "servers", "parse header", "parse_header", "retries", "RetryCount"};
    term_vector terms = terms_count(text, strlen(text), "", 0);
    for (size_t i = 0; i < COUNT_OF(found); i++)
        assert_non_null(terms_find(&terms, term_of(found[i], strlen(found[i]))));
    assert_null(terms_find(&terms, term_of("client", 6)));
    free(terms.items);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_go_and_code_about_them_stays),
        cmocka_unit_test(any_text_keeps_its_line_numbers_and_any_log_its_budget),
        cmocka_unit_test(spellings_of_a_name_meet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
