/* Paths, files, text, settings, databases and subprocesses. */
#include "base/database.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/utf8.h"
#include "support/unit.h"

static void expect_text(char *got, const char *wanted) {
    assert_string_equal(got, wanted);
    free(got);
}

static void paths_keep_their_roots(void **unused) {
    (void)unused;
    expect_text(path_parent("/a//b/"), "/a");
    expect_text(path_parent("/a"), "/");
    expect_text(path_parent("/"), "/");
    expect_text(path_parent("a"), ".");
    expect_text(path_join("/", "a"), "/a");
    expect_text(path_join("a", ""), "a");
    assert_string_equal(path_name("a/b c.txt"), "b c.txt");
}

static void any_bytes_become_valid_and_harmless_text(void **unused) {
    (void)unused;
    static const char bytes[] = "a\x1B\x7F\x80\x9B\xA0\xBF\xC0\xC2\xE0\xED\xF0\xF4\xFF";
    for (uint64_t round = 0; round < 2000; round++) {
        uint64_t seed = round;
        char text[8];
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = bytes[random_below(&seed, sizeof bytes)];
        buffer valid = {0};
        buffer printable = {0};
        utf8_append_valid(&valid, text, sizeof text);
        utf8_append_printable(&printable, text, sizeof text);
        /* Jansson has a validator of its own. */
        json_t *checked = json_stringn(valid.data, valid.size);
        assert_non_null(checked);
        assert_int_equal(strcspn(printable.data, "\x1B\x7F"), printable.size);
        assert_null(strstr(printable.data, "\xC2\x9B"));
        size_t cut = utf8_whole_size(valid.data, random_below(&seed, valid.size));
        assert_int_equal(utf8_valid_size(valid.data, cut), cut);
        json_decref(checked);
        buffer_free(&printable);
        buffer_free(&valid);
    }
}

static void files_are_private_and_limits_hold(void **unused) {
    (void)unused;
    buffer text = {0};
    assert_ok(folder_make("a/b", &test_error));
    assert_ok(file_replace("a/b/file", "12345", 5, FILE_PRIVATE, &test_error));
    assert_int_equal(file_stat("a").mode, 0700);
    assert_int_equal(file_stat("a/b/file").mode, FILE_PRIVATE);
    assert_fails(file_read("a/b/file", 4, &text, &test_error), HEARTH_TOO_LARGE, "a/b/file");
    assert_fails(file_read("a", 4, &text, &test_error), HEARTH_INVALID, "folder");
    assert_ok(file_read("a/b/file", 5, &text, &test_error));
    expect_text(buffer_take(&text), "12345");

    string_list names = {0};
    assert_int_not_equal(file_replace("a/b", "", 0, FILE_PRIVATE, NULL), HEARTH_OK);
    assert_ok(folder_list("a", &names, &test_error));
    assert_int_equal(names.count, 1);
    string_list_free(&names);
    assert_ok(file_remove("a", &test_error));
    assert_int_equal(file_stat("a").kind, FILE_ABSENT);
}

static void settings_take_a_bom_and_name_a_wrong_key(void **unused) {
    (void)unused;
    static const char saved[] = "\xEF\xBB\xBF{\r\n\"cache_disk_mb\": 7\r\n}\r\n";
    char *path = home_path(HOME_CONFIG, "settings.json");
    json_t *settings = NULL;
    assert_ok(settings_set("model", json_string("small"), &test_error));
    assert_ok(file_replace(path, saved, strlen(saved), FILE_PRIVATE, &test_error));
    assert_ok(settings_load(&settings, &test_error));
    assert_int_equal(json_integer_at(settings, "cache_disk_mb", 0), 7);
    json_decref(settings);
    assert_ok(file_replace(path, "{\"modle\": 1}", 12, FILE_PRIVATE, &test_error));
    assert_fails(settings_set("model", NULL, &test_error), HEARTH_INVALID, "modle");
    assert_int_equal(file_stat(path).size, 12);
    free(path);
}

static int64_t rows_after_opening(const char *const *migrations, bool is_cache) {
    sqlite3 *database = NULL;
    int64_t rows = -1;
    if (database_open("test.db", &(database_schema){migrations, is_cache}, &database, NULL) == HEARTH_OK)
        assert_ok(database_integer(database, &rows, &test_error, "SELECT count(*) FROM note", ""));
    database_close(database);
    return rows;
}

static void a_later_database_is_refused_unless_it_is_a_cache(void **unused) {
    (void)unused;
    static const char *const earlier[] = {"CREATE TABLE note(text)", NULL};
    static const char *const later[] = {"CREATE TABLE note(text)", "INSERT INTO note VALUES ('kept')", NULL};
    assert_int_equal(rows_after_opening(earlier, false), 0);
    assert_int_equal(rows_after_opening(later, false), 1);
    assert_int_equal(rows_after_opening(earlier, false), -1);
    assert_int_equal(rows_after_opening(later, false), 1);
    assert_int_equal(rows_after_opening(earlier, true), 0);
}

static void a_program_gets_its_input_and_is_stopped_when_late(void **unused) {
    (void)unused;
    buffer output = {0};
    process_result result;
    process_options options = {.arguments = (const char *[]){"cat", NULL},
                               .input = "echoed",
                               .input_size = 6,
                               .on_output = process_collect,
                               .context = &output};
    assert_ok(process_run(&options, &result, &test_error));
    expect_text(buffer_take(&output), "echoed");
    options = (process_options){.arguments = (const char *[]){"sleep", "600", NULL}, .timeout_ms = 10};
    assert_ok(process_run(&options, &result, &test_error));
    assert_true(result.timed_out);
    options.arguments = (const char *[]){"./absent", NULL};
    assert_fails(process_run(&options, &result, &test_error), HEARTH_NOT_FOUND, "absent");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_keep_their_roots),
        cmocka_unit_test(any_bytes_become_valid_and_harmless_text),
        cmocka_unit_test(files_are_private_and_limits_hold),
        cmocka_unit_test(settings_take_a_bom_and_name_a_wrong_key),
        cmocka_unit_test(a_later_database_is_refused_unless_it_is_a_cache),
        cmocka_unit_test(a_program_gets_its_input_and_is_stopped_when_late),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
