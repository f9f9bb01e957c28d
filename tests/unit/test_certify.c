/* The checkers of answers, and the coder tiers, which no model small enough for a test can reach. */
#include "silicon/certify/exam.h"
#include "support/unit.h"

static json_t *data(const char *name) {
    json_t *value = NULL;
    assert_int_equal(exam_data(name, &value, NULL), HEARTH_OK);
    return value;
}

static char *right_answer(const json_t *task) {
    const json_t *all = json_object_get(task, "all_of");
    if (!all)
        return xformat("```python\nreturn %s\n```",
                       json_string_value(json_array_get(json_object_get(task, "any_of"), 0)));
    const char *value = json_string_value(json_array_get(all, 1));
    return xformat("`%s`%s%s.", json_string_value(json_array_get(all, 0)), value ? "=" : "", value ? value : "");
}

static void each_task_takes_its_own_answer_and_no_other(void **state) {
    (void)state;
    json_t *suite = data("tasks.json");
    const json_t *tasks = json_object_get(suite, "tasks"), *sources = json_object_get(suite, "sources");
    assert_true(json_array_size(tasks) >= 30);
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        const json_t *task = json_array_get(tasks, i);
        for (size_t j = 0; j < json_array_size(tasks); j++) {
            char *answer = right_answer(json_array_get(tasks, j));
            assert_int_equal(task_is_solved(suite, task, answer), i == j);
            free(answer);
        }
        assert_false(task_is_solved(suite, task, ""));
        assert_false(task_is_solved(suite, task, json_text_at(task, "question", "")));
        for (size_t j = 0; j < json_array_size(sources); j++) {
            const char *source = json_text_at(json_array_get(sources, j), "text", "");
            assert_false(task_is_solved(suite, task, source));
            /* The line as it stands is no edit. */
            const char *last_line = strstr(source, "return");
            while (strstr(last_line + 1, "return"))
                last_line = strstr(last_line + 1, "return");
            assert_false(task_is_solved(suite, task, last_line));
        }
    }
    json_decref(suite);
}

static void spacing_and_quotes_do_not_matter_but_words_do(void **state) {
    (void)state;
    assert_true(answer_contains("x.split( ';' )", "x.split(\";\")"));
    assert_true(answer_contains("It is 17.", "17"));
    assert_false(answer_contains("170", "17"));
    assert_false(answer_contains("17.5", "17"));
    assert_false(answer_contains("atypical", "typical"));
}

static bool meets(const json_t *suite, size_t number, const char *text, const char *name, const char *arguments) {
    json_t *result = json_pack("{s:s, s:[o*]}", "text", text, "tool_calls",
                               name ? json_pack("{s:s, s:s}", "name", name, "arguments", arguments) : NULL);
    bool met = tool_case_is_met(json_array_get(json_object_get(suite, "cases"), number), result);
    json_decref(result);
    return met;
}

static void tool_cases_want_the_right_call_or_none(void **state) {
    (void)state;
    json_t *suite = data("tool_calls.json");
    assert_true(meets(suite, 1, "", "read_file", "{\"first_line\": 120, \"path\": \"docs/setup.md\"}"));
    assert_false(meets(suite, 1, "", "read_file", "{\"path\": \"docs/setup.md\"}"));
    assert_false(meets(suite, 1, "", "search", "{\"first_line\": 120, \"path\": \"docs/setup.md\"}"));
    assert_false(meets(suite, 1, "I would read docs/setup.md", NULL, NULL));
    assert_true(meets(suite, 2, "", "search", "{\"query\": \"def parse_invoice\"}"));
    assert_true(meets(suite, 4, "It is 42.", NULL, NULL));
    assert_false(meets(suite, 4, "42", "search", "{\"query\": \"42\"}"));
    assert_true(meets(suite, 8, "Port 7319", NULL, NULL));
    assert_false(meets(suite, 8, "[server]\nport = 7319\nworkers = 6", NULL, NULL));
    assert_false(meets(suite, 8, "Port 8080", NULL, NULL));
    json_decref(suite);
}

typedef struct coder_case {
    const char *tier, *status;
    double billions;
    int context, solved, answer_seconds, swaps;
} coder_case;

static json_t *findings_of(const coder_case *model) {
    json_t *warm = json_pack("{s:b, s:b, s:i, s:i, s:i, s:i}", "equivalent_to_cold_greedy", true, "logits_identical",
                             true, "cached_tokens", 4000, "rewind_to", 4000, "new_tokens", 64, "evaluated_tokens", 64);
    json_t *entry = json_pack("{s:i, s:{}, s:O, s:o, s:{s:i, s:i}, s:{s:i, s:i, s:i, s:i}}", "context", model->context,
                              "cold_full_prefill", "warm_append", warm, "rewind_suffix", warm, "decode", "swap_events",
                              model->swaps, "helper_processes", 0, "tasks", "solved", model->solved, "total", 30,
                              "needed", 21, "useful_answer_ms", model->answer_seconds * 1000);
    return json_pack("{s:f, s:i, s:{}, s:{}, s:{s:i}, s:{s:b}, s:[o]}", "parameters", model->billions * 1e9,
                     "other_models", 0, "load", "basics", "plan", "grid", 1, "capabilities", "can_append_tokens", true,
                     "contexts", entry);
}

static void coder_tiers_need_size_context_answers_and_time(void **state) {
    (void)state;
    static const coder_case cases[] = {
        {"A4", "passed", 1.54, 8192, 21, 90, 0}, {"A4", "failed", 1.54, 8192, 0, 0, 0},
        {"A4", "failed", 4.02, 16384, 20, 1, 0}, {"A4", "failed", 3, 8192, 30, 1, 5},
        {"A4", "not_run", 3, 8192, 30, 1, -1},   {"A4", "not_run", 3, 4096, 30, 1, 0},
        {"A4", "not_run", 0.5, 8192, 30, 1, 0},  {"A5", "passed", 7.6, 65536, 25, 59, 0},
        {"A5", "failed", 7.6, 65536, 25, 61, 0}, {"A5", "not_run", 7.6, 32768, 25, 1, 0},
        {"A5", "not_run", 3, 65536, 25, 1, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *report = findings_of(&cases[i]);
        report_award_tiers(report);
        const json_t *tier = json_object_get(json_object_get(report, "tiers"), cases[i].tier);
        assert_string_equal(json_text_at(tier, "status", ""), cases[i].status);
        json_decref(report);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_takes_its_own_answer_and_no_other),
        cmocka_unit_test(spacing_and_quotes_do_not_matter_but_words_do),
        cmocka_unit_test(tool_cases_want_the_right_call_or_none),
        cmocka_unit_test(coder_tiers_need_size_context_answers_and_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
