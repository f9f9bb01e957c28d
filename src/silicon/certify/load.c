/* Chooses the contexts, and loads the model once, for the largest. */
#include "base/clock.h"
#include "base/os.h"
#include "silicon/certify/certify.h"
#include "silicon/certify/exam.h"
#include "silicon/hardware.h"
#include "silicon/memory.h"
#include "silicon/profile.h"

enum { LEAST_CONTEXT = 1024, FIRST_CONTEXT = 4096, LAST_CONTEXT = 65536 };

/* Why a context cannot be tried, or NULL. */
static json_t *obstacle(const exam *run, uint32_t context, uint32_t limit) {
    const hearth_model_facts *facts = &run->plan.facts;
    system_memory memory = system_memory_read("/");
    int64_t usable = system_memory_usable(&memory);
    uint64_t needed = facts->weight_bytes + facts->working_bytes + facts->kv_bytes_per_token * context;
    if (facts->trained_context && context > facts->trained_context)
        return json_sprintf("the model was trained for %u tokens", facts->trained_context);
    if (context > limit)
        return json_sprintf("the context was limited to %u tokens", limit);
    if (usable >= 0 && needed > (uint64_t)usable)
        return json_sprintf("it needs %s of memory, and %s is free", size_text(needed).text,
                            size_text((uint64_t)usable).text);
    return NULL;
}

static void add_context(const exam *run, json_t *contexts, uint32_t context, uint32_t limit) {
    json_array_append_new(contexts,
                          json_pack("{s:i, s:o?}", "context", (int)context, "not_run", obstacle(run, context, limit)));
}

static json_t *choose_contexts(const exam *run) {
    bool certifies = json_flag_at(run->request, "certifies", false);
    bool is_given = json_object_get(json_object_get(run->request, "target"), "ctx");
    uint32_t limit = run->plan.options.context, listed = 0;
    if (certifies && !is_given)
        limit = MIN(MAX(run->plan.facts.trained_context, limit), LAST_CONTEXT);
    json_t *contexts = json_array();
    for (uint32_t context = FIRST_CONTEXT; certifies && context <= LAST_CONTEXT; listed = context, context *= 2) {
        if (listed < limit && limit < context)
            add_context(run, contexts, limit, limit);
        add_context(run, contexts, context, limit);
    }
    if (listed < limit)
        add_context(run, contexts, limit, limit);
    return contexts;
}

static json_t *new_report(const exam *run) {
    system_memory memory = system_memory_read("/");
    json_t *cpu = hardware_cpu("/");
    json_t *report = json_pack(
        "{s:i, s:s, s:s, s:I, s:o, s:I, s:s, s:O?, s:s, s:s, s:{s:O?, s:i, s:o}, s:o, s:O, s:o}", "version",
        REPORT_VERSION, "kind", json_flag_at(run->request, "certifies", false) ? "certify" : "bench", "hearth_version",
        HEARTH_VERSION, "created_ms", (json_int_t)clock_unix_ms(), "model", json_from_text(run->plan.artifact.name),
        "parameters", (json_int_t)run->plan.facts.parameters, "runtime", run->plan.options.engine, "model_format",
        json_object_get(run->plan.shown, "format"), "os", os_name, "arch", os_arch(), "hardware", "cpu",
        json_object_get(cpu, "name"), "cores", (int)os_physical_cores(), "memory_bytes",
        json_from_measure(memory.total), "plan", plan_json(&run->plan, NULL), "other_models",
        json_object_get(run->request, "other_models"), "contexts", choose_contexts(run));
    json_decref(cpu);
    return report;
}

static json_t *largest_open(const json_t *report) {
    const json_t *contexts = json_object_get(report, "contexts");
    for (size_t i = json_array_size(contexts); i-- > 0;)
        if (!json_text_at(json_array_get(contexts, i), "not_run", NULL))
            return json_array_get(contexts, i);
    return NULL;
}

hearth_status exam_plan(exam *run, hearth_error *error) {
    TRY(plan_make(json_object_get(run->request, "target"), &run->plan, error));
    if (run->plan.options.context < LEAST_CONTEXT)
        return FAIL_COUNTS(error, HEARTH_INVALID, LEAST_CONTEXT, run->plan.options.context,
                           "measuring needs a context of at least %d tokens", LEAST_CONTEXT);
    run->report = json_deep_copy(json_object_get(run->request, "report"));
    if (run->report)
        return HEARTH_OK;
    run->report = new_report(run);
    if (largest_open(run->report))
        return HEARTH_OK;
    const json_t *smallest = json_array_get(json_object_get(run->report, "contexts"), 0);
    return FAIL(error, HEARTH_NO_MEMORY, "the smallest context cannot be tried: %s; lower --ctx",
                json_text_at(smallest, "not_run", ""));
}

bool exam_can_load(exam *run) {
    const char *failed = json_text_at(json_object_get(run->report, "load"), "error", NULL);
    json_t *largest = largest_open(run->report);
    if (!failed)
        return true;
    if (largest == json_array_get(json_object_get(run->report, "contexts"), 0) ||
        json_object_get(largest, "cold_full_prefill"))
        return false;
    json_object_set_new(largest, "not_run", json_sprintf("the model did not load with it: %s", failed));
    json_object_del(run->report, "load");
    return true;
}

static void describe_model(exam *run) {
    const hearth_profile *profile = hearth_model_profile(run->model);
    const hearth_engine_model_info *info = model_info(run->model);
    json_object_update_new(
        run->report,
        json_pack("{s:O, s:o, s:o, s:o, s:o, s:O?, s:o, s:o, s:{s:b, s:b, s:b}}", "profile_id",
                  json_object_get(run->profile, "id"), "runtime_version", json_from_text(profile->runtime_version),
                  "driver_version", json_from_text(profile->driver_version), "provider",
                  json_from_text(profile->provider), "provider_version", json_from_text(profile->provider_version),
                  "template_digest", json_object_get(run->profile, "template_digest"), "plan",
                  plan_json(&run->plan, run->model), "capabilities", model_capabilities_json(run->model),
                  "engine_claims", "appends", info->appends, "rewinds", info->rewinds, "saves", info->saves));
    json_object_set(json_object_get(run->report, "hardware"), "device",
                    json_object_get(json_object_get(run->report, "plan"), "device"));
    const json_t *contexts = json_object_get(run->report, "contexts");
    for (size_t i = 0; i < json_array_size(contexts); i++) {
        json_t *entry = json_array_get(contexts, i);
        if (json_integer_at(entry, "context", 0) > profile->context && !json_text_at(entry, "not_run", NULL))
            json_object_set_new(entry, "not_run", json_sprintf("the engine holds %u tokens", profile->context));
    }
}

hearth_status load_model(exam *run, json_t *found, hearth_error *error) {
    hearth_model_options *options = &run->plan.options;
    uint32_t context = (uint32_t)json_integer_at(largest_open(run->report), "context", 0);
    run->plan.bytes += run->plan.facts.kv_bytes_per_token * context;
    run->plan.bytes -= run->plan.facts.kv_bytes_per_token * options->context;
    json_object_set_new(run->plan.shown, "memory_bytes", json_integer((json_int_t)run->plan.bytes));
    options->context = context;
    /* Nothing from an earlier run may count as warm, and the user's cache keeps what it has. */
    options->no_cache = true;
    double start = clock_ms();
    TRY(hearth_model_open(run->plan.artifact.path, options, &run->model, error));
    json_object_set_new(found, "ms", json_real(clock_ms() - start));
    TRY(profile_of(&run->plan, run->model, &run->profile, error));
    describe_model(run);
    return HEARTH_OK;
}

hearth_status unload_model(exam *run, json_t *found, hearth_error *error) {
    (void)error;
    double start = clock_ms();
    exam_drop_session(run);
    hearth_model_close(run->model);
    run->model = NULL;
    json_object_set_new(found, "ms", json_real(clock_ms() - start));
    return HEARTH_OK;
}
