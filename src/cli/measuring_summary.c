/* A report in the terminal. */
#include "base/text.h"
#include "cli/measuring.h"
#include "silicon/certify/findings.h"

static const json_t *at(const json_t *holder, const char *section, const char *key) {
    return json_object_get(json_object_get(holder, section), key);
}

static json_t *figure(const json_t *value, int decimals, const char *unit) {
    return json_is_number(value) ? json_sprintf("%.*f%s", decimals, json_number_value(value), unit) : json_string("-");
}

static json_t *duration(const json_t *ms) {
    return json_string(json_is_number(ms) ? duration_text(json_number_value(ms)).text : "-");
}

/* Takes over the rows. */
static void print_section(json_t *rows) {
    if (json_array_size(rows) > 1) {
        cli_print("\n");
        cli_print_table(rows);
    }
    json_decref(rows);
}

static json_t *table(const char *const *headings) { return json_pack("[o]", json_from_texts(headings)); }

static void print_speeds(const json_t *contexts) {
    json_t *rows = table((const char *const[]){"CONTEXT", "PREFILL", "COLD", "APPEND", "REWIND", "RESTORE", "DECODE",
                                               "PREFILL ENERGY", "HOTTEST", NULL});
    for (size_t i = 0; i < json_array_size(contexts); i++) {
        const json_t *entry = json_array_get(contexts, i), *cold = json_object_get(entry, "cold_full_prefill");
        if (finding_exists(cold))
            json_array_append_new(rows, json_pack("[o, o, o, o, o, o, o, o, o]",
                                                  figure(json_object_get(entry, "context"), 0, ""),
                                                  figure(json_object_get(cold, "prompt_tps"), 0, " tok/s"),
                                                  duration(json_object_get(cold, "ttft_ms")),
                                                  duration(at(entry, "warm_append", "ttft_ms")),
                                                  duration(at(entry, "rewind_suffix", "ttft_ms")),
                                                  duration(at(entry, "snapshot", "restore_ms")),
                                                  figure(at(entry, "decode", "tokens_per_second"), 1, " tok/s"),
                                                  figure(json_object_get(cold, "energy_joules"), 0, " J"),
                                                  figure(json_object_get(cold, "temperature_peak_c"), 0, " C")));
    }
    print_section(rows);
}

static void print_curve(const json_t *points) {
    json_t *rows = table((const char *const[]){"CHANGED TOKENS", "FIRST TOKEN", NULL});
    for (size_t i = 0; i < json_array_size(points); i++) {
        const json_t *point = json_array_get(points, i);
        json_array_append_new(rows, json_pack("[o, o]", figure(json_object_get(point, "changed_tokens"), 0, ""),
                                              duration(json_object_get(point, "ttft_ms"))));
    }
    print_section(rows);
}

/* Such as "locate 3/10, edit 0/10", or why there are no scores. */
static json_t *scores(const json_t *finding, const char *groups) {
    buffer text = {0};
    const char *name;
    json_t *group;
    buffer_puts(&text, json_text_at(finding, "error", json_text_at(finding, "skipped", "")));
    json_object_foreach (json_object_get(finding, groups), name, group)
        buffer_format(&text, "%s%s %.0f/%.0f", text.size ? ", " : "", name, json_number_at(group, "solved", 0),
                      json_number_at(group, "total", 0));
    json_t *result = json_string(buffer_text(&text));
    buffer_free(&text);
    return result;
}

static void print_quality(const json_t *report, const json_t *contexts) {
    json_t *rows = table((const char *const[]){"QUALITY", "RESULT", "DETAIL", NULL});
    for (size_t i = 0; i < json_array_size(contexts); i++) {
        const json_t *entry = json_array_get(contexts, i), *tasks = json_object_get(entry, "tasks");
        if (tasks)
            json_array_append_new(
                rows, json_pack("[o, o, o]", json_sprintf("coding tasks at %.0f", json_number_at(entry, "context", 0)),
                                figure(json_object_get(tasks, "solved"), 0, " solved"), scores(tasks, "kinds")));
    }
    const json_t *mark = json_object_get(report, "tool_calls");
    if (mark)
        json_array_append_new(
            rows, json_pack("[s, s, o]", "tool calls", json_text_at(mark, "status", ""), scores(mark, "checks")));
    print_section(rows);
}

static void print_failure_cases(json_t *cases) {
    json_t *rows = table((const char *const[]){"FAILURE CASE", "OUTCOME", NULL}), *outcome;
    const char *name;
    json_object_foreach (cases, name, outcome)
        json_array_append_new(rows, json_pack("[s, O]", name, outcome));
    print_section(rows);
}

static void print_tiers(const json_t *report) {
    json_t *rows = table((const char *const[]){"TIER", "STATUS", "CONTEXT", "REASON", NULL}), *tier;
    const char *name;
    json_object_foreach (json_object_get(report, "tiers"), name, tier)
        json_array_append_new(rows, json_pack("[s, s, o, s]", name, json_text_at(tier, "status", ""),
                                              figure(json_object_get(tier, "context"), 0, ""),
                                              json_text_at(tier, "reason", "")));
    print_section(rows);
    const json_t *unmet = json_object_get(report, "unmet_requirements");
    rows = table((const char *const[]){"THE ENGINE LACKS", "CONTEXT", "EVIDENCE", NULL});
    for (size_t i = 0; i < json_array_size(unmet); i++) {
        const json_t *gap = json_array_get(unmet, i);
        json_array_append_new(rows, json_pack("[s, o, s]", json_text_at(gap, "requirement", ""),
                                              figure(json_object_get(gap, "context"), 0, ""),
                                              json_text_at(gap, "reason", "")));
    }
    print_section(rows);
}

/* Leaves out what a tier's reason says. */
static void add_problems(json_t *rows, json_t *holder, bool has_tiers) {
    const char *name, *not_run = json_text_at(holder, "not_run", NULL);
    json_t *finding;
    if (not_run)
        json_array_append_new(rows,
                              json_pack("[o, s]", figure(json_object_get(holder, "context"), 0, " tokens"), not_run));
    json_object_foreach (holder, name, finding) {
        bool differs = json_is_false(json_object_get(finding, "logits_identical"));
        const char *problem = json_text_at(finding, "error", differs ? "the logits differ from cold's" : NULL);
        if (problem && (!has_tiers || text_equals(name, "curve") || text_equals(name, "unload")))
            json_array_append_new(rows, json_pack("[s, s]", name, problem));
    }
}

void measuring_print_summary(const json_t *report) {
    const json_t *contexts = json_object_get(report, "contexts"), *plan = json_object_get(report, "plan");
    bool has_tiers = json_object_get(report, "tiers");
    cli_print("%s %s on %s %s, %s, %.0f threads\nprofile %s\n", json_text_at(report, "model", ""),
              json_text_at(plan, "weights", ""), json_text_at(report, "runtime", ""),
              json_text_at(report, "runtime_version", ""), json_text_at(plan, "device", ""),
              json_number_at(plan, "threads", 0), json_text_at(report, "profile_id", "none"));
    print_speeds(contexts);
    print_curve(at(report, "curve", "points"));
    print_failure_cases(json_object_get(report, "failure_cases"));
    print_quality(report, contexts);
    json_t *rows = table((const char *const[]){"NOT MEASURED", "WHY", NULL});
    add_problems(rows, (json_t *)report, has_tiers);
    for (size_t i = 0; has_tiers && i < json_array_size(contexts); i++)
        add_problems(rows, json_array_get(contexts, i), has_tiers);
    print_section(rows);
    print_tiers(report);
}
