#include "workspace/ask.h"

#include "base/clock.h"
#include "base/file.h"
#include "session/session.h"
#include "workspace/answer.h"
#include "workspace/record.h"
#include "workspace/tools.h"
#include "workspace/workspace.h"

enum { OPEN_WORKSPACES = 3 };
#define LONGEST_QUESTION (8 * MIB)

/* The last used first. */
typedef struct open_indexes {
    workspace_index *items[OPEN_WORKSPACES];
} open_indexes;

static hearth_status make_indexes(hearth_model *model, void **made, hearth_error *error) {
    (void)model, (void)error;
    *made = xcalloc(1, sizeof(open_indexes));
    return HEARTH_OK;
}

static void release_indexes(void *made) {
    open_indexes *open = made;
    for (size_t i = 0; i < OPEN_WORKSPACES; i++)
        index_release(open->items[i]);
    free(open);
}

static const model_attachment indexes_of_model = {make_indexes, release_indexes};

typedef struct listener {
    reply_emit_fn emit;
    void *context;
} listener;

static bool tell_progress(size_t done, size_t total, void *context) {
    const listener *to = context;
    json_t *event =
        json_pack("{s:s, s:I, s:I}", "type", "indexing", "done", (json_int_t)done, "total", (json_int_t)total);
    bool goes_on = !to->emit || to->emit(event, to->context);
    json_decref(event);
    return goes_on;
}

static hearth_status fresh_index(plan *p, listener *to, hearth_error *error) {
    const char *root = json_text_at(p->request, "root", "");
    open_indexes *open = NULL;
    TRY(model_attached(hearth_session_model(p->session), &indexes_of_model, (void **)&open, error));
    size_t at = 0;
    while (at + 1 < OPEN_WORKSPACES && !(open->items[at] && text_equals(open->items[at]->root, root)))
        at++;
    workspace_index *index = open->items[at];
    memmove(&open->items[1], &open->items[0], at * sizeof *open->items);
    if (index && !text_equals(index->root, root)) {
        index_release(index);
        index = NULL;
    }
    hearth_status status = index_bring_up(root, &index, (index_watcher){tell_progress, to}, error);
    p->index = open->items[0] = index;
    return status;
}

static hearth_status check_request(const json_t *request, bool needs_question, hearth_error *error) {
    const char *root = json_text_at(request, "root", "");
    const char *mode = json_text_at(request, "mode", "ask");
    const char *question = json_text_at(request, "question", "");
    size_t log = json_string_length(json_object_get(request, "log"));
    char *resolved = NULL;
    bool is_root = path_resolve(root, &resolved, NULL) == HEARTH_OK && text_equals(root, resolved);
    free(resolved);
    if (!is_root)
        return FAIL(error, HEARTH_NOT_FOUND, "\"%s\" is not the root of a workspace", root);
    if (!text_equals(mode, "ask") && !text_equals(mode, "edit"))
        return FAIL(error, HEARTH_INVALID, "the mode must be \"ask\" or \"edit\"");
    if (needs_question && question[strspn(question, " \t\r\n")] == '\0')
        return FAIL(error, HEARTH_INVALID, "the question is empty");
    if (strlen(question) > LONGEST_QUESTION)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, strlen(question), LONGEST_QUESTION,
                           "the question is longer than %s", size_text(LONGEST_QUESTION).text);
    if (log > WORKSPACE_MAX_LOG)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, log, WORKSPACE_MAX_LOG, "the log is longer than %s",
                           size_text(WORKSPACE_MAX_LOG).text);
    return HEARTH_OK;
}

typedef enum purpose { TO_ASK, TO_EXPLAIN, TO_WARM } purpose;

static hearth_status make_plan(plan *p, purpose aim, listener to, hearth_error *error) {
    TRY(check_request(p->request, aim == TO_ASK, error));
    TRY(fresh_index(p, &to, error));
    p->tools = json_flag_at(p->request, "use_tools", false) ? tools_describe() : NULL;
    TRY(plan_prefix(p, aim == TO_WARM, error));
    return aim == TO_WARM ? plan_next(p, error) : plan_question(p, error);
}

hearth_status workspace_ask(hearth_session *session, const json_t *request, reply_emit_fn emit, void *context,
                            json_t **result, hearth_error *error) {
    double started = clock_ms();
    plan p = {.session = session, .request = request};
    hearth_status status = make_plan(&p, TO_ASK, (listener){emit, context}, error);
    /* They were told at the first try. */
    if (json_object_get(request, "retry"))
        json_array_clear(p.notices);
    if (status == HEARTH_OK)
        status = answer_run(&p, started, emit, context, result, error);
    plan_release(&p);
    return status;
}

hearth_status workspace_explain(hearth_session *session, const json_t *request, reply_emit_fn emit, void *context,
                                json_t **result, hearth_error *error) {
    double started = clock_ms();
    plan p = {.session = session, .request = request};
    hearth_status status = make_plan(&p, TO_EXPLAIN, (listener){emit, context}, error);
    if (status == HEARTH_OK) {
        double planning_ms = clock_ms() - started;
        *result = manifest_make(&p);
        json_object_set_new(*result, "planning_ms", json_real(planning_ms));
    }
    plan_release(&p);
    return status;
}

static hearth_status evaluate_prefix(plan *p, hearth_error *error) {
    hearth_prompt prompt = chat_prompt_view(&p->prompt, p->reply_request);
    TRY(session_prefill(p->session, &prompt, error));
    hearth_session_store(p->session, NULL);
    baseline_keep(p);
    return HEARTH_OK;
}

hearth_status workspace_warm(hearth_session *session, const json_t *request, json_t **result, hearth_error *error) {
    plan p = {.session = session, .request = request};
    hearth_status status = make_plan(&p, TO_WARM, (listener){0}, error);
    if (status == HEARTH_OK)
        status = evaluate_prefix(&p, error);
    if (status == HEARTH_OK)
        *result = json_pack("{s:I, s:b, s:o}", "prompt_tokens", (json_int_t)p.prompt.tokens.count, "baseline_moved",
                            p.is_new_baseline, "usage", session_usage_json(session));
    plan_release(&p);
    return status;
}
