/* Judges the findings. Each tier has requirements of its own, so a fault costs the tier that names it and no other;
 * only the coder tiers build on A0 to A3. */
#include "base/text.h"
#include "silicon/certify/findings.h"

#define USEFUL_ANSWER_MS 60000

typedef struct evidence {
    const json_t *report, *entry;
    const json_t *tiers; /* those before it, at this context */
} evidence;

/* Takes over the reason. */
static json_t *verdict(const char *status, const char *requirement, json_t *reason) {
    return json_pack("{s:s, s:o, s:s*}", "status", status, "reason", reason, "requirement", requirement);
}
#define PASSED(...) verdict("passed", NULL, json_sprintf(__VA_ARGS__))
#define NOT_RUN(...) verdict("not_run", NULL, json_sprintf(__VA_ARGS__))
#define FAILED(requirement, ...) verdict("failed", requirement, json_sprintf(__VA_ARGS__))

static bool has_status(const json_t *tier, const char *status) {
    return text_equals(json_text_at(tier, "status", NULL), status);
}

static long long count_at(const json_t *object, const char *key) { return json_integer_at(object, key, -1); }

/* The verdict on a step that did not run to its end. */
static json_t *unfinished(const json_t *finding, const char *requirement) {
    const char *error = json_text_at(finding, "error", NULL);
    return error ? FAILED(requirement, "%s", error)
                 : NOT_RUN("%s", json_text_at(finding, "skipped", "the model did not run"));
}

/* NULL for a step that gave cold's output. */
static json_t *inexact(const json_t *finding, const char *requirement, const char *what) {
    if (!finding_exists(finding))
        return unfinished(finding, requirement);
    if (finding_is_exact(finding))
        return NULL;
    return FAILED(requirement, "the %s differed after %s",
                  json_flag_at(finding, "equivalent_to_cold_greedy", false) ? "logits" : "greedy output", what);
}

/* Hearth works around a claim that the short trial on opening disproves, and the later steps then find nothing. */
static bool claimed_falsely(const evidence *seen, const char *claim, const char *capability) {
    return json_flag_at(json_object_get(seen->report, "engine_claims"), claim, false) &&
           !json_flag_at(json_object_get(seen->report, "capabilities"), capability, false);
}

static json_t *judge_running(const evidence *seen) {
    const json_t *load = json_object_get(seen->report, "load"), *basics = json_object_get(seen->report, "basics");
    const json_t *cold = json_object_get(seen->entry, "cold_full_prefill");
    if (!finding_exists(load))
        return unfinished(load, "load");
    if (!finding_exists(basics) || !finding_exists(cold))
        return unfinished(finding_exists(basics) ? cold : basics, "generate_and_count");
    return PASSED("loads, generates, streams and counts its tokens");
}

static json_t *judge_appending(const evidence *seen) {
    const json_t *append = json_object_get(seen->entry, "warm_append");
    if (!finding_exists(append))
        return unfinished(append, "append");
    long long cached = count_at(append, "cached_tokens"), evaluated = count_at(append, "evaluated_tokens");
    long long added = count_at(append, "new_tokens");
    /* The first turn's last chunk is evaluated again. */
    if (cached == 0 || evaluated > added + count_at(json_object_get(seen->report, "plan"), "grid"))
        return FAILED("append", "appending %lld tokens evaluated %lld", added, evaluated);
    return PASSED("appending kept %lld tokens and evaluated %lld", cached, evaluated);
}

static json_t *judge_exactness(const evidence *seen) {
    const json_t *rewind = json_object_get(seen->entry, "rewind_suffix");
    json_t *fault = inexact(rewind, "exact_rewind", "a rewind and another suffix");
    if (!fault)
        fault = inexact(json_object_get(seen->entry, "warm_append"), "exact_append", "an append");
    if (fault)
        return fault;
    if (!json_flag_at(json_object_get(seen->report, "capabilities"), "can_append_tokens", false))
        return FAILED("exact_append", "the engine cannot append exactly, so every prompt is cold");
    if (claimed_falsely(seen, "rewinds", "can_remove_tail"))
        return FAILED("exact_rewind", "the engine says that it rewinds, and its logits differ after a rewind");
    return PASSED("the logits equal cold's after an append and after a rewind%s",
                  findings_stay_hot(seen->entry) ? "" : ", which replays the prompt");
}

static json_t *judge_running_alone(const evidence *seen) {
    const json_t *decode = json_object_get(seen->entry, "decode");
    long long swaps = count_at(decode, "swap_events"), helpers = count_at(decode, "helper_processes");
    if (!finding_exists(decode))
        return NOT_RUN("nothing was decoded");
    if (swaps > 0)
        return FAILED("no_swapping", "%lld pages were swapped during decode", swaps);
    if (helpers > 0)
        return FAILED("no_helper_process", "the engine ran %lld helper processes", helpers);
    if (swaps < 0 || helpers < 0)
        return NOT_RUN("this system does not report %s", swaps < 0 ? "swapping" : "child processes");
    if (count_at(seen->report, "other_models") != 0)
        return NOT_RUN("the node may hold other models; run `hearth node stop` first");
    return PASSED("runs in one process, and nothing was swapped during decode");
}

typedef struct coder_class {
    const char *sizes;
    double least, most; /* billions of parameters: what rounds to those sizes */
    long long context;
    bool is_timed;
} coder_class;

static json_t *judge_answers(const json_t *tasks, bool is_timed) {
    if (!finding_exists(tasks))
        return unfinished(tasks, "coding_tasks");
    long long solved = count_at(tasks, "solved"), total = count_at(tasks, "total");
    double answer_ms = json_number_at(tasks, "useful_answer_ms", 0);
    if (solved < count_at(tasks, "needed"))
        return FAILED("coding_tasks", "it solved %lld of %lld tasks, and %lld are needed", solved, total,
                      count_at(tasks, "needed"));
    if (is_timed && answer_ms > USEFUL_ANSWER_MS)
        return FAILED("warm_answer_time", "a warm, right answer took %s", duration_text(answer_ms).text);
    return PASSED("it solved %lld of %lld tasks", solved, total);
}

static json_t *judge_coder(const evidence *seen, const coder_class *wanted) {
    static const char *const foundations[] = {"A0", "A1", "A2", "A3"};
    double billions = json_number_at(seen->report, "parameters", 0) / 1e9;
    if (billions < wanted->least || billions >= wanted->most)
        return NOT_RUN("the model has %.2gB parameters, and this tier is for %s", billions, wanted->sizes);
    if (count_at(seen->entry, "context") < wanted->context)
        return NOT_RUN("it needs a context of %lld tokens", wanted->context);
    for (size_t i = 0; i < COUNT_OF(foundations); i++)
        if (has_status(json_object_get(seen->tiers, foundations[i]), "failed"))
            return FAILED(NULL, "it needs %s", foundations[i]);
    if (has_status(json_object_get(seen->tiers, "A2"), "passed") && !findings_stay_hot(seen->entry))
        return FAILED("hot_prefix", "a new question evaluates the whole prompt again");
    json_t *answers = judge_answers(json_object_get(seen->entry, "tasks"), wanted->is_timed);
    if (!has_status(answers, "passed") || has_status(json_object_get(seen->tiers, "A3"), "passed"))
        return answers;
    json_decref(answers);
    return NOT_RUN("it needs A3, which was not run");
}

static json_t *judge_small_coder(const evidence *seen) {
    return judge_coder(seen, &(coder_class){"1.5B to 4B", 1.45, 4.5, 8192, false});
}

static json_t *judge_large_coder(const evidence *seen) {
    return judge_coder(seen, &(coder_class){"7B to 8B", 6.5, 8.5, 65536, true});
}

static json_t *judge_snapshots(const evidence *seen) {
    const json_t *snapshot = json_object_get(seen->entry, "snapshot");
    json_t *fault = inexact(snapshot, "exact_snapshot", "a restore or a branch");
    if (fault)
        return fault;
    if (claimed_falsely(seen, "saves", "can_restore_kv"))
        return FAILED("exact_snapshot", "the engine says that it saves state, and does not restore it exactly");
    return PASSED("restores, branches and resumes exactly, %s",
                  text_equals(json_text_at(snapshot, "method", ""), "replay") ? "by replay" : "from raw KV");
}

static const struct tier {
    const char *name;
    json_t *(*judge)(const evidence *seen);
    /* A limit of size: the tier holds up to the last context that passed. Any other failure is one of correctness. */
    bool holds_below;
} tiers[] = {{"A0", judge_running, true},       {"A1", judge_appending, false},  {"A2", judge_exactness, false},
             {"A3", judge_running_alone, true}, {"A4", judge_small_coder, true}, {"A5", judge_large_coder, true},
             {"A6", judge_snapshots, false}};

static json_t *overall(const json_t *contexts, const struct tier *tier) {
    const json_t *chosen = NULL, *context = NULL;
    for (size_t i = 0; i < json_array_size(contexts); i++) {
        const json_t *entry = json_array_get(contexts, i);
        const json_t *here = json_object_get(json_object_get(entry, "tiers"), tier->name);
        bool earned = has_status(chosen, "passed"), failed = has_status(here, "failed");
        bool is_tried = !json_text_at(entry, "not_run", NULL);
        if (!chosen || (earned ? has_status(here, "passed") || (failed && !tier->holds_below) : is_tried)) {
            chosen = here;
            context = json_object_get(entry, "context");
        }
        if (failed)
            break;
    }
    json_t *result = json_deep_copy(chosen);
    json_object_set_new(result, "context", has_status(chosen, "not_run") ? json_null() : json_deep_copy(context));
    return result;
}

/* One entry for each requirement, at the smallest context that failed it. */
static void note_unmet(json_t *unmet, const evidence *seen, const char *tier, const json_t *failed) {
    const char *requirement = json_text_at(failed, "requirement", NULL);
    /* Wrong answers are the model's. */
    if (!requirement || json_object_get(unmet, requirement) || text_equals(requirement, "coding_tasks"))
        return;
    json_object_set_new(
        unmet, requirement,
        json_pack("{s:s, s:s?, s:O?, s:O?, s:O?, s:O, s:O}", "requirement", requirement, "tier", tier, "runtime",
                  json_object_get(seen->report, "runtime"), "provider", json_object_get(seen->report, "provider"),
                  "device", json_object_get(json_object_get(seen->report, "plan"), "device"), "context",
                  json_object_get(seen->entry, "context"), "reason", json_object_get(failed, "reason")));
}

/* Replay costs no tier, but it is what a more direct engine would save. */
static void note_replays(json_t *unmet, const evidence *seen) {
    json_t *rewind = FAILED("hot_prefix", "a rewind evaluates the whole prompt again");
    json_t *restore = FAILED("raw_kv_snapshot", "the engine gives no state out, so a restore is a cold prefill");
    if (has_status(json_object_get(seen->tiers, "A2"), "passed") && !findings_stay_hot(seen->entry))
        note_unmet(unmet, seen, NULL, rewind);
    if (has_status(json_object_get(seen->tiers, "A6"), "passed") &&
        text_equals(json_text_at(json_object_get(seen->entry, "snapshot"), "method", ""), "replay"))
        note_unmet(unmet, seen, NULL, restore);
    json_decref(restore);
    json_decref(rewind);
}

static void judge_context(const json_t *report, json_t *entry, json_t *unmet) {
    json_t *here = json_object();
    evidence seen = {report, entry, here};
    const char *obstacle = json_text_at(entry, "not_run", NULL);
    for (size_t i = 0; i < COUNT_OF(tiers); i++) {
        json_t *result = obstacle ? NOT_RUN("%s", obstacle) : tiers[i].judge(&seen);
        note_unmet(unmet, &seen, tiers[i].name, result);
        json_object_set_new(here, tiers[i].name, result);
    }
    note_replays(unmet, &seen);
    json_object_set_new(entry, "tiers", here);
}

void report_award_tiers(json_t *report) {
    const json_t *contexts = json_object_get(report, "contexts");
    json_t *unmet = json_object(), *listed = json_array(), *awarded = json_object(), *value;
    const char *key;
    for (size_t i = 0; i < json_array_size(contexts); i++)
        judge_context(report, json_array_get(contexts, i), unmet);
    for (size_t i = 0; i < COUNT_OF(tiers); i++)
        json_object_set_new(awarded, tiers[i].name, overall(contexts, &tiers[i]));
    json_object_foreach (unmet, key, value)
        json_array_append(listed, value);
    json_object_update_new(report, json_pack("{s:o, s:o}", "tiers", awarded, "unmet_requirements", listed));
    json_decref(unmet);
}
