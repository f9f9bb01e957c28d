/* Baselines, conversations and tools, on a real model. Each test has a workspace of its own. */
#include "support/unit.h"

#include "base/file.h"
#include "base/path.h"
#include "workspace/answer.h"
#include "workspace/ask.h"
#include "workspace/tools.h"
#include "workspace/workspace.h"

static hearth_model *model;
static hearth_session *session;
static char *root;
static json_t *results; /* owns all that the helpers return */

static void write_file(const char *name, const char *text) {
    char *path = path_join(root, name);
    assert_ok(file_replace_parts(path, &(file_part){text, strlen(text)}, 1, 0644, false, &test_error));
    free(path);
}

static void pin(const char *name) {
    char *path = path_join(root, name);
    assert_ok(workspace_pin(root, (const char *[]){path, NULL}, false, &test_error));
    free(path);
}

enum { SETTINGS = 60 };

static void write_settings(const int *values) {
    buffer text = {0};
    for (int i = 0; i < SETTINGS; i++)
        if (values[i] >= 0)
            buffer_format(&text, "limit_%d = %d\n", i, values[i]);
    write_file("settings.txt", buffer_text(&text));
    buffer_free(&text);
}

static int set_up(void **state) {
    (void)state;
    static int count;
    char *name = xformat("workspace%d", count++);
    assert_ok(folder_make(name, &test_error));
    assert_ok(path_resolve(name, &root, &test_error));
    free(name);
    results = json_array();
    assert_ok(hearth_session_open(model, &session, &test_error));
    write_file("billing.py", "def charge_card(amount):\n    return amount * 2\n");
    write_file("shipping.py", "def ship_parcel(address):\n    return address\n");
    json_t *budgets = json_pack("{s:i}", "code_tokens", 300);
    json_t *summary = NULL;
    assert_ok(workspace_init(root, budgets, NULL, NULL, &summary, &test_error));
    json_decref(summary);
    json_decref(budgets);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    hearth_session_close(session);
    json_decref(results);
    free(root);
    return 0;
}

static json_t *kept(json_t *value) {
    json_array_append_new(results, value);
    return value;
}

static json_t *request_for(const char *question, json_t *turns) {
    return kept(json_pack("{s:s, s:s, s:O*, s:b, s:i}", "root", root, "question", question, "turns", turns, "prompt", 1,
                          "max_tokens", 2));
}

static json_t *explain_request(const json_t *request) {
    json_t *result = NULL;
    assert_ok(workspace_explain(session, request, NULL, NULL, &result, &test_error));
    return kept(result);
}

static json_t *explain(const char *question, json_t *turns) { return explain_request(request_for(question, turns)); }

static json_t *ask(const char *question, json_t *turns) {
    json_t *result = NULL;
    assert_ok(workspace_ask(session, request_for(question, turns), NULL, NULL, &result, &test_error));
    json_array_append(turns, json_object_get(result, "turn"));
    return kept(result);
}

static json_t *warm(void) {
    json_t *result = NULL;
    assert_ok(workspace_warm(session, request_for("", NULL), &result, &test_error));
    return kept(result);
}

static int64_t usage(const json_t *result, const char *key) {
    return json_integer_at(json_object_get(result, "usage"), key, -1);
}

static const char *prompt_of(const json_t *manifest) { return json_text_at(manifest, "prompt", ""); }

static const json_t *find_kind(const json_t *manifest, const char *kind) {
    size_t i = 0;
    json_t *segment = NULL;
    json_array_foreach (json_object_get(manifest, "segments"), i, segment)
        if (segment_is(segment, kind))
            return segment;
    return NULL;
}

static const char *hash_of(const json_t *manifest, const char *kind) {
    assert_non_null(find_kind(manifest, kind));
    return json_text_at(find_kind(manifest, kind), "token_hash", "");
}

static int64_t whole_chunks(int64_t tokens) { return tokens - tokens % hearth_model_profile(model)->grid; }

static void an_edit_follows_the_prefix_until_warm_moves_it(void **state) {
    (void)state;
    int values[SETTINGS] = {0};
    write_settings(values);
    pin("settings.txt");
    warm();
    json_t *before = explain("limit_1?", NULL);
    values[1] = 777;
    write_settings(values);
    json_t *after = explain("limit_1?", NULL);
    assert_string_equal(hash_of(before, "pin"), hash_of(after, "pin"));
    assert_non_null(strstr(prompt_of(after), "replaces lines 1-4 above:\n```\nlimit_0 = 0\nlimit_1 = 777\n"));
    assert_string_equal(segment_path(json_array_get(json_object_get(after, "invalidated"), 0)), "settings.txt");
    assert_true(usage(ask("limit_1?", NULL), "cached_tokens") >=
                whole_chunks(json_integer_at(after, "stable_tokens", 0)));

    assert_true(json_flag_at(warm(), "baseline_moved", false));
    json_t *moved = explain("limit_1?", NULL);
    assert_null(find_kind(moved, "change"));
    assert_null(strstr(prompt_of(moved), "limit_1 = 0\n"));
    assert_string_equal(json_text_at(find_kind(moved, "pin"), "status", ""), "hot");

    values[1] = 0;
    write_settings(values);
    json_t *back = explain("limit_1?", NULL);
    assert_string_equal(prompt_of(back), prompt_of(before));
    assert_string_not_equal(json_text_at(find_kind(back, "pin"), "status", ""), "new");
}

static void a_cancelled_warm_leaves_the_baseline(void **state) {
    (void)state;
    int values[SETTINGS] = {0};
    write_settings(values);
    pin("settings.txt");
    warm();
    values[0] = 5;
    write_settings(values);
    hearth_session_cancel(session);
    json_t *result = NULL;
    assert_fails(workspace_warm(session, request_for("", NULL), &result, &test_error), HEARTH_CANCELLED, NULL);
    assert_non_null(find_kind(explain("limit_0?", NULL), "change"));
}

/* Reads the prompt as a careful model would: the pinned text, with each replacement put in its place. */
static char *settings_as_told(const char *prompt) {
    const char *pinned = strstr(strstr(prompt, "settings.txt:1-"), "```\n") + 4;
    const char *end = strstr(pinned, "```");
    buffer told = {0};
    int line = 1;
    int first = 0;
    int last = 0;
    for (const char *at = end; (at = strstr(at, "replaces lines "));) {
        char *rest = NULL;
        first = (int)strtol(at + strlen("replaces lines "), &rest, 10);
        last = (int)strtol(rest + 1, &rest, 10);
        for (; line <= last; line++, pinned += strcspn(pinned, "\n") + 1)
            buffer_append(&told, pinned, line < first ? strcspn(pinned, "\n") + 1 : 0);
        at = strstr(rest, "```\n") + 4;
        buffer_append(&told, at, (size_t)(strstr(at, "```") - at));
    }
    buffer_append(&told, pinned, (size_t)(end - pinned));
    return buffer_take(&told);
}

static void the_prompt_always_adds_up_to_the_present_text(void **state) {
    (void)state;
    int values[SETTINGS] = {0};
    uint64_t seed = 7;
    size_t with_changes = 0;
    write_settings(values);
    pin("settings.txt");
    char *path = path_join(root, "settings.txt");
    for (int step = 0; step < 40; step++) {
        json_t *manifest = explain("what now?", NULL);
        buffer present = {0};
        assert_ok(file_read(path, MIB, &present, &test_error));
        char *told = settings_as_told(prompt_of(manifest));
        assert_string_equal(told, present.data);
        with_changes += find_kind(manifest, "change") != NULL;
        free(told);
        buffer_free(&present);
        values[random_below(&seed, SETTINGS)] = (int)random_below(&seed, 4) - 1;
        write_settings(values);
    }
    free(path);
    assert_uint_in_range(with_changes, 10, 39);
}

static void a_renamed_function_is_corrected_and_a_body_is_not(void **state) {
    (void)state;
    json_t *before = explain("", NULL);
    write_file("billing.py", "\n\ndef charge_card(amount):\n    return ship_parcel(amount)\n");
    warm();
    assert_string_equal(prompt_of(explain("", NULL)), prompt_of(before));
    write_file("billing.py", "def debit_card(amount):\n    return 1\n");
    json_t *renamed = explain("", NULL);
    assert_string_equal(hash_of(renamed, "map"), hash_of(before, "map"));
    assert_non_null(strstr(prompt_of(renamed), "billing.py no longer defines charge_card; it now defines debit_card"));
    write_file(".gitignore", "billing.py\n");
    assert_null(strstr(prompt_of(explain("", NULL)), "billing"));
}

static void earlier_turns_stay_cached_while_they_are_true(void **state) {
    (void)state;
    json_t *turns = kept(json_array());
    json_t *first = ask("what does charge_card do?", turns);
    json_t *second = ask("and ship_parcel?", turns);
    assert_true(usage(second, "cached_tokens") >= whole_chunks(usage(first, "prompt_tokens")));
    const char *prompt = prompt_of(explain("charge_card again?", turns));
    assert_null(strstr(strstr(prompt, "amount * 2") + 1, "amount * 2"));

    write_file("billing.py", "def charge_card(amount):\n    return amount * 3\n");
    prompt = prompt_of(explain("charge_card again?", turns));
    assert_null(strstr(prompt, "amount * 2"));
    assert_non_null(strstr(prompt, "amount * 3"));
    json_t *third = ask("charge_card again?", turns);
    assert_true(usage(ask("thanks", turns), "cached_tokens") >= whole_chunks(usage(third, "prompt_tokens")));
}

static void old_turns_are_summarised_once_and_with_a_notice(void **state) {
    (void)state;
    json_t *turns = kept(json_array());
    for (int i = 0; i < 120; i++)
        json_array_append_new(turns, json_pack("{s:o, s:s}", "question", json_sprintf("topic %d?", i), "answer",
                                               "It is handled somewhere, and at some length."));
    const char *prompt = prompt_of(explain("and now?", turns));
    assert_non_null(strstr(prompt, "- Asked: topic 0?"));
    assert_non_null(strstr(prompt, "\ntopic 119?"));
    json_t *full = ask("and now?", turns);
    assert_non_null(strstr(json_string_value(json_array_get(json_object_get(full, "notices"), 0)), "summarised"));
    json_t *next = ask("and then?", turns);
    assert_int_equal(json_array_size(json_object_get(next, "notices")), 0);
    assert_true(usage(next, "cached_tokens") >= whole_chunks(usage(full, "prompt_tokens")));
}

static void an_edit_request_shares_the_prefix_and_the_code(void **state) {
    (void)state;
    json_t *request = request_for("fix charge_card", NULL);
    json_object_update_new(request, json_pack("{s:s, s:s, s:{s:s, s:s}, s:{s:s, s:s}}", "mode", "edit", "instructions",
                                              "Write a patch.", "example", "question", "ONE", "answer", "TWO", "retry",
                                              "answer", "THREE", "question", "FOUR"));
    const char *edit = json_text_at(explain_request(request), "prompt", "");
    const char *asked = json_text_at(explain("fix charge_card", NULL), "prompt", "");
    assert_memory_equal(edit, asked, (size_t)(strstr(asked, "Question:") - asked));
    static const char *const in_order[] = {"def charge_card", "ONE", "TWO", "Write a patch.\n\nTask:", "THREE", "FOUR"};
    for (size_t i = 0; i < COUNT_OF(in_order); i++)
        assert_non_null(edit = strstr(edit, in_order[i]));
}

static const char *call_tool(plan *p, const char *name, const char *arguments) {
    json_t *call = kept(json_pack("{s:s, s:s}", "name", name, "arguments", arguments));
    return segment_text(json_array_get(kept(tools_run(p, call, 300)), 0));
}

static void tools_obey_the_rules(void **state) {
    (void)state;
    static const char *const refused[] = {"{\"path\": \".env\"}",       "{\"path\": \"notes.txt\"}",
                                          "{\"path\": \"../outside\"}", "{\"path\": \"link\"}",
                                          "{\"path\": \"\"}",           "not json"};
    write_file(".env", "CANARY=1\n");
    write_file("notes.txt", "CANARY\n");
    write_file(".gitignore", "notes.txt\n");
    write_file("../outside", "CANARY\n");
    char *link = path_join(root, "link");
    uv_fs_t request;
    assert_int_equal(uv_fs_symlink(NULL, &request, "../outside", link, 0, NULL), 0);
    free(link);
    plan p = {.session = session, .request = request_for("", NULL)};
    assert_ok(index_bring_up(root, &p.index, (index_watcher){0}, &test_error));
    assert_ok(plan_prefix(&p, false, &test_error));
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_non_null(strstr(call_tool(&p, "read_file", refused[i]), "may not be read"));
    assert_null(strstr(call_tool(&p, "search", "{\"query\": \"CANARY .env notes.txt\"}"), "CANARY"));
    assert_non_null(strstr(call_tool(&p, "search", "{\"query\": \"ship parcel\"}"), "shipping.py:1-2"));
    assert_non_null(
        strstr(call_tool(&p, "read_file", "{\"path\": \"billing.py\", \"first_line\": 2}"), "billing.py:2-2"));
    index_release(p.index);
    plan_release(&p);
}

static void a_tool_call_is_answered_and_the_model_goes_on(void **state) {
    (void)state;
    hearth_model *trained = NULL;
    hearth_model_options options = {.size = sizeof options, .context = 2048, .threads = 1, .no_cache = true};
    assert_ok(hearth_model_open(TEST_MODEL("q8_0"), &options, &trained, &test_error));
    json_t *request = request_for("Read billing.py", NULL);
    json_object_set_new(request, "max_tokens", json_integer(40));
    plan p = {.request = request, .tools = tools_describe()};
    assert_ok(hearth_session_open(trained, &p.session, &test_error));
    assert_ok(index_bring_up(root, &p.index, (index_watcher){0}, &test_error));
    assert_ok(plan_prefix(&p, false, &test_error));
    /* A model this small calls a tool only when it must. */
    json_object_set_new(p.reply_request, "tool_choice", json_pack("{s:{s:s}}", "function", "name", "read_file"));
    json_object_set_new(p.reply_request, "parallel_tool_calls", json_false());
    assert_ok(plan_question(&p, &test_error));
    json_t *result = NULL;
    assert_ok(answer_run(&p, 0, NULL, NULL, &result, &test_error));
    assert_string_equal(json_text_at(json_array_get(p.messages, 3), "role", ""), "tool");
    assert_true(usage(kept(result), "prompt_tokens") > (int64_t)p.prompt.tokens.count);
    assert_int_equal(json_array_size(json_object_get(result, "tool_calls")), 0);
    index_release(p.index);
    hearth_session_close(p.session);
    plan_release(&p);
    hearth_model_close(trained);
}

static void edits_stay_inside_the_workspace(void **state) {
    (void)state;
    static const char *const refused[] = {"/etc/x", "../x", "a/../../x", ".git/config", "a/.GIT/x", ".env", "up/x", ""};
    char *path = path_join(root, "up");
    uv_fs_t request;
    assert_int_equal(uv_fs_symlink(NULL, &request, "..", path, 0, NULL), 0);
    free(path);
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_fails(workspace_safe_path(root, refused[i], &path, &test_error), HEARTH_DENIED, NULL);
    assert_ok(workspace_safe_path(root, "./new//file.c", &path, &test_error));
    assert_string_equal(path + strlen(root), "/new/file.c");
    free(path);
}

static int open_model(void **state) {
    (void)state;
    hearth_model_options options = {.size = sizeof options, .context = 2048, .threads = 1};
    assert_ok(hearth_model_open(TEST_MODEL("tiny"), &options, &model, &test_error));
    return 0;
}

static int close_model(void **state) {
    (void)state;
    hearth_model_close(model);
    return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_edit_follows_the_prefix_until_warm_moves_it), TEST(a_cancelled_warm_leaves_the_baseline),
        TEST(the_prompt_always_adds_up_to_the_present_text),  TEST(a_renamed_function_is_corrected_and_a_body_is_not),
        TEST(earlier_turns_stay_cached_while_they_are_true),  TEST(old_turns_are_summarised_once_and_with_a_notice),
        TEST(an_edit_request_shares_the_prefix_and_the_code), TEST(tools_obey_the_rules),
        TEST(a_tool_call_is_answered_and_the_model_goes_on),  TEST(edits_stay_inside_the_workspace),
    };
    return cmocka_run_group_tests(tests, open_model, close_model);
}
