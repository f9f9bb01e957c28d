#include "silicon/certify/findings.h"

#include "base/text.h"

json_t *findings_at(const json_t *report, int64_t context) {
    const json_t *contexts = json_object_get(report, "contexts");
    for (size_t i = 0; i < json_array_size(contexts); i++)
        if (json_integer_at(json_array_get(contexts, i), "context", 0) == context)
            return json_array_get(contexts, i);
    return (json_t *)report;
}

bool finding_exists(const json_t *finding) {
    return json_is_object(finding) && !json_object_get(finding, "error") && !json_object_get(finding, "skipped");
}

bool finding_is_exact(const json_t *finding) {
    return json_flag_at(finding, "equivalent_to_cold_greedy", false) &&
           json_flag_at(finding, "logits_identical", false);
}

json_t *findings_deepest(const json_t *report) {
    const json_t *contexts = json_object_get(report, "contexts");
    for (size_t i = json_array_size(contexts); i-- > 0;)
        if (finding_exists(json_object_get(json_array_get(contexts, i), "cold_full_prefill")))
            return json_array_get(contexts, i);
    return NULL;
}

bool findings_stay_hot(const json_t *entry) {
    const json_t *rewind = json_object_get(entry, "rewind_suffix");
    return finding_is_exact(rewind) && finding_is_exact(json_object_get(entry, "warm_append")) &&
           2 * json_integer_at(rewind, "cached_tokens", 0) >= json_integer_at(rewind, "rewind_to", 0);
}

static void fill_with_nulls(json_t *object, const char *const *keys) {
    for (; *keys; keys++)
        if (!json_object_get(object, *keys))
            json_object_set_new(object, *keys, json_null());
}

static const struct section {
    const char *name, *keys[8];
} sections[] = {
    {"cold_full_prefill",
     {"tokens", "ms", "prompt_tps", "ttft_ms", "device_memory_peak_mb", "energy_joules", "temperature_peak_c"}},
    {"warm_append", {"cached_tokens", "new_tokens", "ttft_ms", "equivalent_to_cold_greedy", "logits_identical"}},
    {"rewind_suffix", {"rewind_to", "new_suffix_tokens", "ttft_ms", "equivalent_to_cold_greedy", "logits_identical"}},
    {"decode", {"tokens", "tokens_per_second", "swap_events", "energy_joules", "temperature_peak_c"}},
    {"snapshot", {"supported", "save_ms", "restore_ms", "bytes", "method", "logits_identical"}},
};

static json_t *section_of(json_t *holder, const char *name) {
    if (!json_object_get(holder, name))
        json_object_set_new(holder, name, json_pack("{s:s}", "skipped", "it was not reached"));
    return json_object_get(holder, name);
}

static void complete_sections(json_t *holder) {
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        fill_with_nulls(section_of(holder, sections[i].name), sections[i].keys);
}

static json_t *failure_cases(json_t *report) {
    static const char *const names[] = {"over_context", "cancel_prefill", "cancel_decode", "profile_mismatch"};
    json_t *cases = json_object();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const json_t *found = section_of(report, names[i]);
        const char *outcome = json_text_at(found, "outcome", json_text_at(found, "error", NULL));
        json_object_set_new(cases, names[i],
                            outcome ? json_string(outcome)
                                    : json_sprintf("not run: %s", json_text_at(found, "skipped", "")));
        json_object_del(report, names[i]);
    }
    return cases;
}

static json_t *residency(const json_t *report) {
    const json_t *contexts = json_object_get(report, "contexts");
    const json_t *cold = json_object_get(findings_deepest(report), "cold_full_prefill");
    int64_t swaps = -1, others = json_integer_at(report, "other_models", -1);
    for (size_t i = 0; i < json_array_size(contexts); i++) {
        int64_t here = json_integer_at(json_object_get(json_array_get(contexts, i), "decode"), "swap_events", -1);
        swaps = here < 0 ? swaps : MAX(swaps, 0) + here;
    }
    /* The measured model was loaded for this run and unloaded after it. */
    int loaded = json_object_get(report, "profile_id") != NULL;
    return json_pack(
        "{s:o?, s:i, s:O?, s:O?, s:O?, s:o?}", "resident_models", others < 0 ? NULL : json_integer(others + loaded),
        "on_demand_models", loaded, "model_load_ms", json_object_get(json_object_get(report, "load"), "ms"),
        "model_unload_ms", json_object_get(json_object_get(report, "unload"), "ms"), "host_memory_peak_mb",
        json_object_get(cold, "host_memory_peak_mb"), "swap_events", swaps < 0 ? NULL : json_integer(swaps));
}

static void note_tested_limits(json_t *report, const json_t *deepest) {
    const json_t *contexts = json_object_get(report, "contexts"), *hot = NULL;
    for (size_t i = 0; i < json_array_size(contexts) && findings_stay_hot(json_array_get(contexts, i)); i++)
        hot = json_array_get(contexts, i);
    const json_t *rewind = json_object_get(hot, "rewind_suffix");
    json_object_update_new(json_object_get(report, "capabilities"),
                           json_pack("{s:O?, s:O?, s:O?}", "max_tested_context", json_object_get(deepest, "context"),
                                     "max_tested_hot_prefix",
                                     json_object_get(json_object_get(hot, "warm_append"), "cached_tokens"),
                                     "max_tested_suffix", json_object_get(rewind, "new_suffix_tokens")));
}

static void finish_tool_calls(json_t *report) {
    json_t *mark = section_of(report, "tool_calls");
    if (!finding_exists(mark))
        json_object_set_new(mark, "status", json_string(json_object_get(mark, "error") ? "failed" : "not_run"));
}

void report_finish(json_t *report) {
    json_t *contexts = json_object_get(report, "contexts"), *deepest = findings_deepest(report);
    note_tested_limits(report, deepest);
    json_object_set_new(report, "residency", residency(report));
    json_object_set_new(report, "failure_cases", failure_cases(report));
    json_t *shown = deepest ? deepest : json_array_get(contexts, 0);
    for (size_t i = 0; i < json_array_size(contexts); i++)
        if (json_array_get(contexts, i) == shown || !json_text_at(json_array_get(contexts, i), "not_run", NULL))
            complete_sections(json_array_get(contexts, i));
    json_object_set(report, "context", json_object_get(shown, "context"));
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        json_object_set(report, sections[i].name, json_object_get(shown, sections[i].name));
    fill_with_nulls(section_of(report, "curve"), (const char *const[]){"prompt_tokens", "points", NULL});
    fill_with_nulls(report, (const char *const[]){"profile_id", "runtime_version", "driver_version", "provider",
                                                  "provider_version", "capabilities", NULL});
    if (text_equals(json_text_at(report, "kind", ""), "certify"))
        finish_tool_calls(report);
    json_object_del(report, "other_models");
}
