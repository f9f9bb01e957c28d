#include "support/unit.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/edit/edit.h"
#include "workspace/edit/patch.h"

#define BLOCK(search, replace) "<<<<<<< SEARCH\n" search "=======\n" replace ">>>>>>> REPLACE\n"

static hearth_status apply_answer(const char *answer, buffer *content) {
    patch blocks;
    hearth_status status = patch_parse(answer, strlen(answer), &blocks, &test_error);
    for (size_t i = 0; i < blocks.count && status == HEARTH_OK; i++)
        status = patch_apply(&blocks.items[i], content, &test_error);
    patch_free(&blocks);
    return status;
}

static void expect_patched(const char *before, const char *answer, const char *after) {
    buffer content = {0};
    buffer_puts(&content, before);
    assert_ok(apply_answer(answer, &content));
    assert_string_equal(buffer_text(&content), after);
    buffer_free(&content);
}

static void expect_refused(const char *before, const char *answer, hearth_status status, const char *mentioned) {
    buffer content = {0};
    buffer_puts(&content, before);
    assert_fails(apply_answer(answer, &content), status, mentioned);
    assert_string_equal(buffer_text(&content), before);
    buffer_free(&content);
}

static void names_are_found_among_talk(void **state) {
    (void)state;
    const char *const lead_ins[] = {"File: src/a.c\n", "src/a.c\n```c\n", "Sure, e.g. this.\n\n**`src/a.c`**:\n",
                                    "### file: src/a.c:10-20\r\n", "```\nsrc/a.c\n"};
    for (size_t i = 0; i < COUNT_OF(lead_ins); i++) {
        char *answer = xformat("%s" BLOCK("a\n", "b\n") "```\nDone.\n" BLOCK("c\n", "d\n"), lead_ins[i]);
        patch blocks;
        assert_ok(patch_parse(answer, strlen(answer), &blocks, &test_error));
        assert_int_equal(blocks.count, 2);
        assert_string_equal(blocks.items[0].name, "src/a.c");
        assert_string_equal(blocks.items[1].name, "src/a.c");
        patch_free(&blocks);
        free(answer);
    }
}

static void slips_are_tolerated(void **state) {
    (void)state;
    expect_patched("a\nb\n", "<<<<< search \na\n=====\nc\n>>>>>>>> replace", "c\nb\n");
    expect_patched("a  \nb\nc\n", BLOCK("a\nb\n", "a\nx\n"), "a  \nx\nc\n");
    expect_patched("\tif a:\n\t  b\n", BLOCK("if a:\n  b\n", "if a:\n\n  c\n"), "\tif a:\n\n\t  c\n");
    expect_patched("a\n  b\n", BLOCK("    a\n      b\n", "    a\n      c\n"), "a\n  c\n");
    expect_patched("a\nb\nc\n", BLOCK("\nb\n\n", "\nx\n\n"), "a\nx\nc\n");
    expect_patched("Title\n=====\n", BLOCK("Title\n=====\n", "Head\n====\n"), "Head\n====\n");
    expect_patched("  a\na\n", BLOCK("a\n", "b\n"), "  a\nb\n");
    expect_patched("", BLOCK("", "new\n"), "new\n");
    expect_patched("a\nb", BLOCK("b\n", ""), "a");
}

static void doubt_is_refused(void **state) {
    (void)state;
    expect_refused("a\nb\na\n", BLOCK("a\n", "x\n"), HEARTH_INVALID, "line 1 and at line 3");
    expect_refused("  a\n    a\n", BLOCK("a\n", "x\n"), HEARTH_INVALID, "more lines");
    expect_refused("if a:\n  b\n", BLOCK("if a:\nb\n", "x\n"), HEARTH_NOT_FOUND, "not in the file");
    expect_refused("abc\n", BLOCK("b\n", "x\n"), HEARTH_NOT_FOUND, "not in the file");
    expect_refused("a\n", BLOCK("", "x\n"), HEARTH_INVALID, "exists already");
    expect_refused("a\n", BLOCK("a\n=======\n", "x\n"), HEARTH_INVALID, "more than one");
    expect_refused("a\n", "<<<<<<< SEARCH\na\n=======\nx\n", HEARTH_INVALID, "does not end");
    expect_refused("a\n", BLOCK("a\n", "b\n") "c\n=======\nd\n>>>>>>> REPLACE\n", HEARTH_INVALID, "does not start");
    expect_refused("a\n", "Change a to b.", HEARTH_INVALID, "no SEARCH");
}

static void blocks_in_another_encoding_are_refused(void **state) {
    (void)state;
    expect_refused("a\n", BLOCK("a\n", "caf\xE9\n"), HEARTH_INVALID, "UTF-8");
    expect_patched("a\n", "\xEF\xBB\xBF" BLOCK("a\n", "b\n"), "b\n");
}

static void bytes_that_the_model_never_saw_survive(void **state) {
    (void)state;
    expect_patched("caf\xE9\nb\n", BLOCK("caf\xEF\xBF\xBD\nb\n", "caf\xEF\xBF\xBD\nc\n"), "caf\xE9\nc\n");
    expect_refused("caf\xE9\nb\n", BLOCK("b\n", "\xC3\xA9\n"), HEARTH_UNSUPPORTED, "not in UTF-8");
    expect_patched("a\r\nb\nc\r\n", BLOCK("a\nb\nc\n", "a\nb\nx\n"), "a\r\nb\nx\r\n");
}

static void a_repeated_block_ends_the_answer(void **state) {
    (void)state;
    buffer answer = {0};
    buffer_puts(&answer, "File: a.c\n" BLOCK("a\n", "b\n") "File: b.c\n" BLOCK("a\n", "b\n"));
    assert_false(patch_has_begun_to_loop(&answer));
    buffer_puts(&answer, "File: a.c\n" BLOCK("a\n", "b\n"));
    assert_true(patch_has_begun_to_loop(&answer));
    buffer_free(&answer);
}

static hearth_status plan(const char *answer, int64_t asked_ms, const char *wanted_name) {
    char *root = NULL;
    assert_ok(path_resolve(".", &root, &test_error));
    json_t *shown = json_pack("[{s:s}, {s:s}, {s:s}]", "path", "src/a.c", "path", "src/b.c", "path", "old/b.c");
    edit_changes changes;
    hearth_status status =
        edit_plan(root, &(edit_proposal){answer, strlen(answer), shown, asked_ms}, &changes, &test_error);
    if (status == HEARTH_OK)
        assert_string_equal(changes.items[0].name, wanted_name);
    edit_changes_free(&changes);
    json_decref(shown);
    free(root);
    return status;
}

static void a_plan_needs_one_file_that_has_not_changed(void **state) {
    (void)state;
    int64_t earlier = clock_unix_ms() - 1000;
    assert_ok(folder_make("src", &test_error));
    assert_ok(file_replace("src/a.c", "a\n", 2, FILE_PRIVATE, &test_error));
    assert_ok(plan("File: a.c\n" BLOCK("a\n", "b\n") BLOCK("a\n", "b\n"), clock_unix_ms(), "src/a.c"));
    assert_fails(plan("File: a.c\n" BLOCK("a\n", "b\n"), earlier, NULL), HEARTH_MISMATCH, "while the model worked");
    assert_fails(plan("File: b.c\n" BLOCK("a\n", "b\n"), INT64_MAX, NULL), HEARTH_INVALID, "src/b.c or old/b.c");
    assert_fails(plan("File: c.c\n" BLOCK("a\n", "b\n"), INT64_MAX, NULL), HEARTH_NOT_FOUND, "no file c.c");
    assert_fails(plan("File: a.c\n" BLOCK("a\n", "a\n"), INT64_MAX, NULL), HEARTH_INVALID, "change nothing");
}

typedef struct file_form {
    const char *line_end;
    enum { PLAIN, WITH_MARK, UTF16_LITTLE, UTF16_BIG, ENCODINGS } encoding;
    bool open_ended;
} file_form;

/* The test's lines hold only ASCII and U+00E9. */
static buffer encoded(const string_list *lines, file_form form) {
    buffer text = {0};
    for (size_t i = 0; i < lines->count; i++)
        buffer_format(&text, "%s%s", lines->items[i], form.open_ended && i + 1 == lines->count ? "" : form.line_end);
    buffer out = {0};
    buffer_puts(&out, (const char *[]){"", "\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}[form.encoding]);
    for (size_t i = 0; i < text.size; i++) {
        if (form.encoding < UTF16_LITTLE) {
            buffer_putc(&out, text.data[i]);
            continue;
        }
        char unit[2] = {0};
        unit[form.encoding == UTF16_BIG] = text.data[i] == '\xC3' ? (i++, '\xE9') : text.data[i];
        buffer_append(&out, unit, 2);
    }
    buffer_free(&text);
    return out;
}

static char *random_line(uint64_t *seed) {
    static const char *const texts[] = {"", "}", "return caf\xC3\xA9;", "x = 1; ", "== heading =="};
    const char *text = texts[random_below(seed, COUNT_OF(texts))];
    int indent = *text ? (int)random_below(seed, 2) * 4 : 0;
    return random_below(seed, 2) ? xformat("%*s%s", indent, "", text) : xformat("call(%zu);", random_below(seed, 40));
}

static size_t places_of(const string_list *lines, size_t first, size_t count) {
    size_t places = 0;
    for (size_t at = 0; at + count <= lines->count; at++) {
        size_t same = 0;
        while (same < count && text_equals(lines->items[at + same], lines->items[first + same]))
            same++;
        places += same == count;
    }
    return places;
}

/* Gives whether the quoted lines were unique. */
static bool check_random_edit(uint64_t *seed) {
    file_form form = {(const char *[]){"\n", "\r\n", "\r"}[random_below(seed, 3)], random_below(seed, ENCODINGS),
                      random_below(seed, 2)};
    string_list before = {0};
    string_list after = {0};
    for (size_t count = 1 + random_below(seed, 30); count--;)
        LIST_PUSH(&before, random_line(seed));
    LIST_PUSH(&before, xstrdup("end"));
    size_t first = random_below(seed, before.count);
    size_t count = 1 + random_below(seed, MIN(4, before.count - first));
    buffer answer = {0};
    buffer_puts(&answer, "<<<<<<< SEARCH\n");
    for (size_t i = 0; i < first + count; i++)
        if (i < first)
            LIST_PUSH(&after, xstrdup(before.items[i]));
        else
            buffer_format(&answer, "%s\n", before.items[i]);
    buffer_puts(&answer, "=======\n");
    for (size_t added = random_below(seed, 5); added--;) {
        LIST_PUSH(&after, random_line(seed));
        buffer_format(&answer, "%s\n", after.items[after.count - 1]);
    }
    buffer_puts(&answer, ">>>>>>> REPLACE\n");
    for (size_t i = first + count; i < before.count; i++)
        LIST_PUSH(&after, xstrdup(before.items[i]));

    bool unique = places_of(&before, first, count) == 1;
    buffer content = encoded(&before, form);
    buffer wanted = encoded(unique ? &after : &before, form);
    assert_int_equal(apply_answer(answer.data, &content), unique ? HEARTH_OK : HEARTH_INVALID);
    assert_int_equal(content.size, wanted.size);
    assert_memory_equal(buffer_text(&content), buffer_text(&wanted), wanted.size);
    buffer_free(&content);
    buffer_free(&wanted);
    buffer_free(&answer);
    string_list_free(&before);
    string_list_free(&after);
    return unique;
}

static void an_edit_equals_the_file_written_afresh(void **state) {
    (void)state;
    uint64_t seed = 1;
    size_t applied = 0;
    for (int round = 0; round < 5000; round++)
        applied += check_random_edit(&seed);
    assert_uint_in_range(applied, 3000, 4900);
}

static void a_damaged_answer_applies_or_changes_nothing(void **state) {
    (void)state;
    static const char original[] = "int a;\r\n  int b;\r\n\r\nint c;";
    uint64_t seed = 2;
    size_t refused = 0;
    for (int round = 0; round < 20000; round++) {
        char answer[] = "File: a.c\n" BLOCK("  int b;\n\nint c;\n", "  long b;\n");
        for (size_t slips = 1 + random_below(&seed, 3); slips--;)
            answer[random_below(&seed, sizeof answer - 1)] = "\n\r =<>\t\xC3:"[random_below(&seed, 10)];
        buffer content = {0};
        buffer_puts(&content, original);
        if (apply_answer(answer, &content) == HEARTH_OK) {
            assert_true(text_starts_with(content.data, "int a;"));
        } else {
            assert_string_equal(content.data, original);
            refused++;
        }
        buffer_free(&content);
    }
    assert_uint_in_range(refused, 10000, 19900);
}

static hearth_status check_braces(const char *name, const char *before, const char *after) {
    edit_changes changes = {0};
    LIST_PUSH(&changes, (file_change){.name = xstrdup(name)});
    buffer_puts(&changes.items[0].before, before);
    buffer_puts(&changes.items[0].after, after);
    hearth_status status = edit_check_braces(&changes, &test_error);
    edit_changes_free(&changes);
    return status;
}

static void braces_that_matched_must_still_match(void **state) {
    (void)state;
    assert_int_equal(check_braces("a.go", "func f() {\n}\n", "func f() {\n}\n}\n"), HEARTH_INVALID);
    assert_int_equal(check_braces("a.c", "", "int f() {\n"), HEARTH_INVALID);
    assert_ok(check_braces("a.c", "", "f('{', \"\\\"{\"); // {\n"));
    assert_ok(check_braces("a.rs", "", "impl<'a> A { x: &'a B\n}\n"));
    assert_ok(check_braces("a.c", "int f() {\n", "int f() {{\n"));
    assert_ok(check_braces("a.md", "", "{\n"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_found_among_talk),
        cmocka_unit_test(slips_are_tolerated),
        cmocka_unit_test(doubt_is_refused),
        cmocka_unit_test(braces_that_matched_must_still_match),
        cmocka_unit_test(blocks_in_another_encoding_are_refused),
        cmocka_unit_test(a_plan_needs_one_file_that_has_not_changed),
        cmocka_unit_test(a_repeated_block_ends_the_answer),
        cmocka_unit_test(bytes_that_the_model_never_saw_survive),
        cmocka_unit_test(an_edit_equals_the_file_written_afresh),
        cmocka_unit_test(a_damaged_answer_applies_or_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
