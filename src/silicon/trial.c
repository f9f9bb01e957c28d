#include "silicon/trial.h"

#include "base/clock.h"
#include "base/hash.h"
#include "session/model.h"
#include "silicon/memory.h"
#include "silicon/profile.h"
#include "silicon/runtime.h"

enum { SHORT_TOKENS = 48, LONG_TOKENS = 256, DECODED_TOKENS = 24, LIKELIEST_KEPT = 8 };
/* The warm question that routes are ranked by. */
enum { QUESTION_TOKENS = 600, ANSWER_TOKENS = 150 };

typedef struct route_trial {
    hearth_model *model;
    hearth_session *session;
    hearth_tokens tokens;
    size_t short_count, long_count;
    json_t *likeliest;
    double load_ms, short_ms, long_ms, decode_ms;
    bool exact;
} route_trial;

static hearth_status make_prompt(route_trial *run, hearth_error *error) {
    const hearth_profile *profile = hearth_model_profile(run->model);
    size_t longest = MIN(profile->context / 2,
                         hearth_model_capabilities(run->model)->can_append_tokens ? SIZE_MAX : profile->batch_size);
    run->long_count = MIN(MAX(LONG_TOKENS, profile->grid), longest);
    run->short_count = MIN(SHORT_TOKENS, run->long_count / 2);
    buffer text = {0};
    for (size_t line = 0; line <= run->long_count / 8; line++)
        buffer_format(&text, "int add_%zu(int value) { return value + %zu; }\n", line, line);
    hearth_status status = hearth_tokenize(run->model, text.data, text.size, HEARTH_TEXT_START, &run->tokens, error);
    run->long_count = MIN(run->long_count, run->tokens.count);
    buffer_free(&text);
    return status;
}

static json_t *likeliest_tokens(const float *logits, size_t count) {
    json_t *tokens = json_array();
    size_t last = SIZE_MAX;
    for (size_t rank = 0; rank < MIN(LIKELIEST_KEPT, count); rank++) {
        size_t best = SIZE_MAX;
        for (size_t i = 0; i < count; i++) {
            bool is_left = last == SIZE_MAX || logits[i] < logits[last] || (logits[i] == logits[last] && i > last);
            if (is_left && (best == SIZE_MAX || logits[i] > logits[best]))
                best = i;
        }
        json_array_append_new(tokens, json_integer((json_int_t)(last = best)));
    }
    return tokens;
}

/* `cold_ms` asks for a cold run, and gets its time. */
static hearth_status evaluate(route_trial *run, size_t count, double *cold_ms, digest *logits_digest,
                              hearth_error *error) {
    hearth_prompt prompt = HEARTH_PROMPT_INIT;
    prompt.tokens = run->tokens.items;
    prompt.token_count = count;
    prompt.no_cache = cold_ms != NULL;
    const float *logits;
    size_t width = hearth_model_profile(run->model)->vocab_size;
    double started = clock_ms();
    TRY(hearth_session_prompt(run->session, &prompt, error));
    TRY(hearth_session_logits(run->session, &logits, error));
    if (cold_ms) {
        *cold_ms = clock_ms() - started;
        json_array_append_new(run->likeliest, likeliest_tokens(logits, width));
    }
    *logits_digest = digest_of(logits, width * sizeof *logits);
    return HEARTH_OK;
}

static int smaller_first(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Takes the median step, which one pause of the machine does not move. */
static hearth_status time_decoding(route_trial *run, hearth_error *error) {
    double steps[DECODED_TOKENS];
    size_t count = MIN(DECODED_TOKENS, run->long_count);
    for (size_t i = 0; i < count; i++) {
        hearth_token token;
        const float *logits;
        double started = clock_ms();
        TRY(hearth_session_next(run->session, NULL, &token, error));
        TRY(hearth_session_logits(run->session, &logits, error));
        steps[i] = clock_ms() - started;
    }
    qsort(steps, count, sizeof *steps, smaller_first);
    run->decode_ms = count ? steps[count / 2] : 0;
    return HEARTH_OK;
}

static hearth_status exercise(route_trial *run, const model_plan *plan, hearth_error *error) {
    hearth_model_options options = plan->options;
    options.no_cache = true;
    double started = clock_ms();
    TRY(hearth_model_open(plan->artifact.path, &options, &run->model, error));
    TRY(hearth_session_open(run->model, &run->session, error));
    run->load_ms = clock_ms() - started;
    digest short_cold, long_cold, again;
    TRY(make_prompt(run, error));
    TRY(evaluate(run, run->short_count, &run->short_ms, &short_cold, error));
    TRY(evaluate(run, run->long_count, &run->long_ms, &long_cold, error));
    TRY(time_decoding(run, error));
    if (!hearth_model_capabilities(run->model)->can_append_tokens)
        return HEARTH_OK;
    TRY(evaluate(run, run->long_count, NULL, &again, error));
    run->exact = digest_equals(again, long_cold);
    TRY(evaluate(run, run->short_count, NULL, &again, error));
    run->exact &= digest_equals(again, short_cold);
    return HEARTH_OK;
}

/* What the device has, not what is free now: the node frees memory by unloading. */
static int64_t room_of(const model_plan *plan, const char *device_name) {
    json_t *runtime = NULL;
    runtime_description(plan->options.engine, &runtime, NULL);
    const json_t *device = runtime_device_named(runtime, device_name);
    system_memory memory = system_memory_read("/");
    int64_t room = memory.cgroup_limit < 0 ? memory.total : MIN(memory.total, memory.cgroup_limit);
    if (!json_flag_at(device, "unified", true))
        room = json_integer_at(device, "memory_bytes", -1);
    json_decref(runtime);
    return room;
}

static json_t *measured_json(const route_trial *run, const model_plan *plan) {
    const hearth_profile *profile = hearth_model_profile(run->model);
    double token_ms = run->long_ms / (double)run->long_count;
    /* On average half a chunk is evaluated again. */
    double answer_ms = (QUESTION_TOKENS + profile->grid / 2.0) * token_ms + ANSWER_TOKENS * run->decode_ms;
    return json_pack(
        "{s:i, s:i, s:i, s:f, s:[{s:I, s:f}, {s:I, s:f}], s:f, s:f, s:f, s:o, s:I, s:I, s:o, s:b, s:n}", "threads",
        (int)profile->threads, "grid", (int)profile->grid, "context", (int)profile->context, "load_ms", run->load_ms,
        "prefills", "tokens", (json_int_t)run->short_count, "ms", run->short_ms, "tokens", (json_int_t)run->long_count,
        "ms", run->long_ms, "prompt_tps", 1000 / token_ms, "decode_tps", 1000 / run->decode_ms, "answer_ms", answer_ms,
        "host_peak_bytes", json_from_measure(process_memory_read("/", uv_os_getpid()).peak), "planned_bytes",
        (json_int_t)plan->bytes, "kv_bytes_per_token", (json_int_t)profile->kv_bytes_per_token, "room_bytes",
        json_from_measure(room_of(plan, profile->device)), "exact", run->exact, "agrees_with_cpu");
}

static hearth_status measure(const model_plan *plan, json_t **result, hearth_error *error) {
    route_trial run = {.likeliest = json_array()};
    json_t *profile = NULL;
    hearth_status status = exercise(&run, plan, error);
    if (status == HEARTH_OK)
        status = profile_of(plan, run.model, &profile, error);
    if (status == HEARTH_OK)
        *result = json_pack("{s:o, s:o, s:O}", "profile", profile, "measured", measured_json(&run, plan), "likeliest",
                            run.likeliest);
    if (run.session)
        hearth_session_close(run.session);
    hearth_model_close(run.model);
    hearth_tokens_free(&run.tokens);
    json_decref(run.likeliest);
    return status;
}

static hearth_status describe_plan(const model_plan *plan, json_t **result, hearth_error *error) {
    json_t *runtime;
    TRY(runtime_description(plan->options.engine, &runtime, error));
    *result = json_pack("{s:o, s:O?}", "plan", plan_json(plan, NULL), "devices", json_object_get(runtime, "devices"));
    json_decref(runtime);
    return HEARTH_OK;
}

hearth_status trial_run(const json_t *request, json_t **result, hearth_error *error) {
    model_plan plan;
    TRY(plan_make(json_object_get(request, "target"), &plan, error));
    hearth_status status = text_equals(json_text_at(request, "op", NULL), "measure")
                               ? measure(&plan, result, error)
                               : describe_plan(&plan, result, error);
    plan_free(&plan);
    return status;
}
