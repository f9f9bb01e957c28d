/* The order of the steps. Before each, the parent is told all findings so far and which step comes, so after a crash
 * it blames that step and starts a process that goes on with the next. */
#include "base/clock.h"
#include "silicon/certify/certify.h"
#include "silicon/certify/exam.h"

/* For the estimate: a generated token costs about as much as this many prompt tokens, and a token at this depth
 * twice as much as the first. */
enum { DECODE_COST = 6, DOUBLING_DEPTH = 8192, LONGEST_CURVE = 30000 };

typedef enum step_place {
    AT_SMALLEST, /* once, with the smallest context's document */
    AT_EACH,
    AT_DEEPEST, /* once, at the largest context that worked */
} step_place;

typedef struct step {
    const char *key, *doing;
    exam_step *run;
    step_place place;
    double tokens, contexts; /* its work: so many tokens, and so many times the context */
    bool is_quality;
} step;

static const step steps[] = {
    {"basics", "generating", measure_basics, AT_SMALLEST, SHORT_PROMPT + COMPARED_TOKENS *DECODE_COST, 0, false},
    {"cold_full_prefill", "prefilling cold", measure_cold, AT_EACH, 0, 1, false},
    {"snapshot", "saving, restoring and branching", measure_snapshot, AT_EACH, 200, 0, false},
    {"rewind_suffix", "rewinding", measure_rewind, AT_EACH, 300, 0, false},
    {"warm_append", "appending", measure_append, AT_EACH, 120, 0, false},
    {"tasks", "solving coding tasks", grade_tasks, AT_EACH, 5000, 0, true},
    {"curve", "timing first tokens", measure_curve, AT_DEEPEST, 0, 0.5, false},
    {"tool_calls", "calling tools", grade_tool_calls, AT_DEEPEST, 2000, 0, true},
    {"over_context", "overfilling the context", provoke_over_context, AT_SMALLEST, 20, 0, false},
    {"cancel_prefill", "cancelling a prefill", provoke_cancel_prefill, AT_SMALLEST, 350, 0, false},
    {"cancel_decode", "cancelling a decode", provoke_cancel_decode, AT_SMALLEST, 300, 0, false},
    {"unload", "unloading", unload_model, AT_SMALLEST, 0, 0, false},
    {"profile_mismatch", "offering state to another profile", provoke_profile_mismatch, AT_SMALLEST, 400, 0, false},
};

typedef struct turn {
    const step *what;
    json_t *entry; /* for AT_DEEPEST, only the one that is expected */
    double tokens, work;
} turn;

typedef LIST(turn) turn_list;

static void add_turn(const exam *run, turn_list *turns, const step *what, json_t *entry) {
    if (what->is_quality && !json_flag_at(run->request, "certifies", false))
        return;
    double context = json_number_at(entry, "context", 0);
    double tokens = what->tokens + what->contexts * context;
    tokens = what->place == AT_DEEPEST ? MIN(tokens, LONGEST_CURVE) : tokens;
    tokens = what->is_quality && json_flag_at(run->request, "skips_tasks", false) ? 0 : tokens;
    bool is_deep = what->place == AT_EACH || what->contexts > 0;
    double depth = is_deep ? context * (1 - what->contexts / 2) : 0;
    LIST_PUSH(turns, (turn){what, entry, tokens, tokens * (1 + depth / DOUBLING_DEPTH)});
}

static void add_turns(const exam *run, turn_list *turns, json_t *entry) {
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (steps[i].place == AT_EACH)
            add_turn(run, turns, &steps[i], entry);
}

static turn_list schedule(const exam *run) {
    const json_t *contexts = json_object_get(run->report, "contexts");
    json_t *smallest = json_array_get(contexts, 0), *largest = smallest;
    turn_list turns = {0};
    add_turn(run, &turns, &steps[0], smallest);
    for (size_t i = 0; i < json_array_size(contexts); i++)
        if (!json_text_at(json_array_get(contexts, i), "not_run", NULL))
            add_turns(run, &turns, largest = json_array_get(contexts, i));
    for (size_t i = 1; i < COUNT_OF(steps); i++)
        if (steps[i].place != AT_EACH)
            add_turn(run, &turns, &steps[i], steps[i].place == AT_DEEPEST ? largest : smallest);
    return turns;
}

static json_t *holder_of(const exam *run, const turn *next) {
    return next->what->place == AT_EACH ? next->entry : run->report;
}

static void announce(const exam *run, const char *key, int64_t context, json_t *doing) {
    parent_tell(json_pack("{s:O, s:O*, s:s, s:I, s:o}", "report", run->report, "profile", run->profile, "step", key,
                          "context", (json_int_t)context, "doing", doing));
}

static hearth_status with_document(exam *run, exam_step *work, json_t *found, hearth_error *error) {
    uint32_t context = (uint32_t)json_integer_at(run->entry, "context", 0);
    if (run->text.context != context) {
        if (!run->model)
            return exam_skip(found, "there is no test prompt");
        document_free(&run->text);
        TRY(document_make(run->model, json_object_get(run->tasks, "sources"), context, &run->text, error));
    }
    return work(run, found, error);
}

/* Why the step is left out, or NULL. */
static const char *reason_to_skip(const exam *run, const step *what) {
    const json_t *contexts = json_object_get(run->report, "contexts");
    if (what->is_quality && json_flag_at(run->request, "skips_tasks", false))
        return "--no-tasks was given";
    if (what->place == AT_SMALLEST)
        return NULL;
    if (what->run != measure_cold)
        return finding_exists(json_object_get(run->entry, "cold_full_prefill")) ? NULL : "there is no cold prefill";
    for (size_t i = 0; json_array_get(contexts, i) != run->entry; i++)
        if (!finding_exists(json_object_get(json_array_get(contexts, i), "cold_full_prefill")))
            return "a smaller context failed";
    return NULL;
}

/* A full or locked disk says nothing about the engine. */
static json_t *finding_of_failure(const hearth_error *error) {
    bool is_ours = error->status == HEARTH_DISK_FULL || error->status == HEARTH_DENIED || error->status == HEARTH_IO;
    return json_pack("{s:o}", is_ours ? "skipped" : "error", json_from_text(error->message));
}

static void take_turn(exam *run, const turn *next) {
    const step *what = next->what;
    int64_t context = what->place == AT_EACH ? json_integer_at(next->entry, "context", 0) : 0;
    run->entry = what->place == AT_DEEPEST ? findings_deepest(run->report) : next->entry;
    announce(run, what->key, context,
             context ? json_sprintf("%s at %lld tokens", what->doing, (long long)context) : json_string(what->doing));
    run->step_tokens = next->tokens;
    run->step_work = next->work;
    run->tokens_done = 0;
    hearth_error error = {0};
    json_t *found = json_object();
    const char *skipped = reason_to_skip(run, what);
    if (skipped) {
        exam_skip(found, skipped);
    } else if (with_document(run, what->run, found, &error) != HEARTH_OK) {
        json_decref(found);
        found = finding_of_failure(&error);
        exam_drop_session(run);
    }
    if (json_object_get(found, "skipped"))
        run->work_total -= next->work;
    else
        run->work_done += next->work;
    json_object_set_new(holder_of(run, next), what->key, found);
}

static bool load(exam *run) {
    while (!run->model && exam_can_load(run)) {
        hearth_error error = {0};
        json_t *found = json_object();
        announce(run, "load", 0, json_string("loading the model"));
        if (load_model(run, found, &error) != HEARTH_OK) {
            unload_model(run, found, NULL);
            json_object_clear(found);
            json_object_set_new(found, "error", json_from_text(error.message));
        }
        json_object_set_new(run->report, "load", found);
    }
    return run->model != NULL;
}

static void take_turns(exam *run) {
    turn_list turns = schedule(run);
    for (size_t i = 0; i < turns.count; i++)
        if (!json_object_get(holder_of(run, &turns.items[i]), turns.items[i].what->key))
            run->work_total += turns.items[i].work;
    run->began_ms = clock_ms();
    for (size_t i = 0; i < turns.count; i++) {
        const turn *next = &turns.items[i];
        if (!json_object_get(holder_of(run, next), next->what->key))
            take_turn(run, next);
    }
    free(turns.items);
}

hearth_status certify_examine(const json_t *request, json_t **result, hearth_error *error) {
    exam run = {.request = request,
                .system_root = json_text_at(request, "system_root", "/"),
                .scratch_file = json_text_at(request, "scratch_file", "")};
    parent_connect();
    sensors_open(&run.sensors, run.system_root);
    hearth_status status = exam_data("tasks.json", &run.tasks, error);
    if (status == HEARTH_OK)
        status = exam_plan(&run, error);
    if (status == HEARTH_OK && load(&run))
        take_turns(&run);
    parent_tell(status == HEARTH_OK
                    ? json_pack("{s:O, s:O*, s:b}", "report", run.report, "profile", run.profile, "finished", true)
                    : json_pack("{s:o}", "error", json_from_error(error)));
    parent_disconnect();
    exam_drop_session(&run);
    hearth_model_close(run.model);
    document_free(&run.text);
    sensors_close(&run.sensors);
    plan_free(&run.plan);
    json_decref(run.tasks);
    json_decref(run.profile);
    json_decref(run.report);
    *result = json_null();
    return status;
}
