/* The coding tasks and the tool-call mark. Both go through reply_run, as a user's requests do. */
#include "silicon/certify/exam.h"

enum { ANSWER_TOKENS = 48, CALL_TOKENS = 64, TASKS_PERCENT = 70, TOOLS_PERCENT = 75 };

static bool on_event(const json_t *event, void *run) {
    if (text_equals(json_text_at(event, "type", ""), "progress"))
        exam_advance(run, 0);
    return true;
}

/* Takes over the request. */
static hearth_status ask(exam *run, json_t *request, int max_tokens, json_t **result, hearth_error *error) {
    json_object_set_new(request, "max_tokens", json_integer(max_tokens));
    hearth_status status = run->session ? HEARTH_OK : exam_restart(run, error);
    if (status == HEARTH_OK)
        status = reply_run(run->session, request, on_event, run, result, error);
    json_decref(request);
    return status;
}

/* Counts under groups[name]: {"solved", "total"}. */
static void tally(json_t *groups, const char *name, bool solved) {
    const json_t *before = json_object_get(groups, name);
    json_object_set_new(groups, name,
                        json_pack("{s:I, s:I}", "solved", (json_int_t)json_integer_at(before, "solved", 0) + solved,
                                  "total", (json_int_t)json_integer_at(before, "total", 0) + 1));
}

static int by_value(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static void sum_up_tasks(json_t *found, const json_t *answers) {
    size_t total = json_array_size(answers), solved = 0;
    double *times = xcalloc(total, sizeof *times);
    json_t *kinds = json_object();
    for (size_t i = 0; i < total; i++) {
        const json_t *answer = json_array_get(answers, i);
        bool right = json_flag_at(answer, "solved", false);
        tally(kinds, json_text_at(answer, "kind", ""), right);
        if (right)
            times[solved++] = json_number_at(answer, "total_ms", 0);
    }
    qsort(times, solved, sizeof *times, by_value);
    json_object_update_new(found, json_pack("{s:i, s:i, s:i, s:o, s:o}", "solved", (int)solved, "total", (int)total,
                                            "needed", (int)((total * TASKS_PERCENT + 99) / 100), "kinds", kinds,
                                            "useful_answer_ms", solved ? json_real(times[solved / 2]) : json_null()));
    free(times);
}

hearth_status grade_tasks(exam *run, json_t *found, hearth_error *error) {
    if (!run->text.holds_tasks)
        return exam_skip(found, "the tasks need a context of 4096 tokens");
    if (!findings_stay_hot(run->entry))
        return exam_skip(found, "the prompt does not stay hot, so every task would be a cold prefill");
    const json_t *tasks = json_object_get(run->tasks, "tasks");
    json_t *answers = json_array(), *result = NULL;
    json_object_set_new(found, "answers", answers);
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        const json_t *task = json_array_get(tasks, i);
        const char *kind = json_text_at(task, "kind", "");
        char *question = xformat("%s %s", json_text_at(task, "question", ""),
                                 json_text_at(json_object_get(run->tasks, "instructions"), kind, ""));
        json_t *request = document_request(run->model, &run->text, question);
        free(question);
        TRY(ask(run, request, ANSWER_TOKENS, &result, error));
        json_array_append_new(
            answers, json_pack("{s:s, s:s, s:b, s:O, s:O, s:O}", "id", json_text_at(task, "id", ""), "kind", kind,
                               "solved", task_is_solved(run->tasks, task, json_text_at(result, "text", "")), "text",
                               json_object_get(result, "text"), "total_ms", json_object_get(result, "total_ms"),
                               "cached_tokens", json_object_get(json_object_get(result, "usage"), "cached_tokens")));
        json_decref(result);
        exam_advance(run, run->step_tokens / (double)json_array_size(tasks));
    }
    sum_up_tasks(found, answers);
    return HEARTH_OK;
}

static bool each_check_holds(json_t *checks) {
    const char *name;
    json_t *check;
    bool holds = true;
    json_object_foreach (checks, name, check)
        holds &= json_integer_at(check, "solved", 0) * 100 >= json_integer_at(check, "total", 0) * TOOLS_PERCENT;
    return holds;
}

static hearth_status try_cases(exam *run, const json_t *suite, json_t *found, hearth_error *error) {
    const json_t *cases = json_object_get(suite, "cases");
    json_t *checks = json_object(), *answers = json_array(), *result = NULL;
    bool chat_only = !findings_stay_hot(run->entry);
    json_object_update_new(found, json_pack("{s:o, s:o}", "checks", checks, "answers", answers));
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *wanted = json_array_get(cases, i);
        json_t *request = json_pack("{s:O, s:O, s:b, s:b, s:b}", "messages", json_object_get(wanted, "messages"),
                                    "tools", json_object_get(suite, "tools"), "thinking", false, "no_cache", chat_only,
                                    "no_speculation", chat_only);
        TRY(ask(run, request, CALL_TOKENS, &result, error));
        bool met = tool_case_is_met(wanted, result);
        const char *check = json_text_at(wanted, "check", "");
        tally(checks, check, met);
        json_array_append_new(answers, json_pack("{s:s, s:b, s:O, s:O}", "check", check, "solved", met, "text",
                                                 json_object_get(result, "text"), "tool_calls",
                                                 json_object_get(result, "tool_calls")));
        json_decref(result);
        exam_advance(run, run->step_tokens / (double)json_array_size(cases));
    }
    json_object_set_new(found, "status", json_string(each_check_holds(checks) ? "passed" : "failed"));
    return HEARTH_OK;
}

hearth_status grade_tool_calls(exam *run, json_t *found, hearth_error *error) {
    if (!hearth_model_capabilities(run->model)->can_apply_chat_template)
        return exam_skip(found, "the model has no chat template");
    json_t *suite = NULL;
    TRY(exam_data("tool_calls.json", &suite, error));
    hearth_status status = try_cases(run, suite, found, error);
    json_decref(suite);
    return status;
}
