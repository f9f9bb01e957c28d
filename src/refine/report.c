#include "refine/report.h"

#include "models/models.h"
#include "node/client.h"
#include "refine/letters.h"
#include "refine/markup.h"
#include "refine/rates.h"
#include "silicon/evidence.h"

hearth_status refine_reference_read(const char *path, const refinement *work, string_list *reference,
                                    hearth_error *error) {
    transcript file;
    hearth_status status = transcript_read(path, &file, error);
    size_t count = file.segments.count;
    if (status == HEARTH_OK && (count != work->source.segments.count || count == 0))
        status =
            FAIL(error, HEARTH_INVALID, "%s has %zu segments and the transcript has %zu; they must pair, one to one",
                 path, count, work->source.segments.count);
    for (size_t i = 0; status == HEARTH_OK && i < count; i++) {
        const transcript_segment *segment = &file.segments.items[i];
        LIST_PUSH(reference, markup_strip(file.text.data + segment->start, segment->size, file.format));
        if (MAX(strlen(reference->items[i]), strlen(work->segments[i].spoken)) > SEGMENT_MAX_BYTES)
            status = FAIL(error, HEARTH_TOO_LARGE, "%s: line %zu, or its pair, is over %d bytes; split both", path,
                          segment->line, SEGMENT_MAX_BYTES);
    }
    transcript_free(&file);
    return status;
}

static json_t *quotient(double part, double whole) { return whole > 0 ? json_real(part / whole) : json_null(); }

static json_t *counts_of(const refinement *work) {
    json_int_t counts[OUTCOME_REJECTED + 1] = {0};
    json_t *reasons = json_object();
    for (size_t i = 0; i < work->done; i++) {
        const refined_segment *segment = &work->segments[i];
        const char *reason = rejection_name(segment->reason);
        counts[segment->outcome]++;
        if (segment->reason)
            json_object_set_new(reasons, reason, json_integer(json_integer_at(reasons, reason, 0) + 1));
    }
    return json_pack("{s:I, s:I, s:I, s:I, s:o}", "segments", (json_int_t)work->done, "changed",
                     counts[OUTCOME_CHANGED], "unchanged", counts[OUTCOME_UNCHANGED], "rejected",
                     counts[OUTCOME_REJECTED], "rejected_for", reasons);
}

static json_t *rejections_of(const refinement *work) {
    json_t *rejections = json_array();
    for (size_t i = 0; i < work->done; i++) {
        const refined_segment *segment = &work->segments[i];
        if (segment->reason)
            json_array_append_new(rejections, json_pack("{s:I, s:s, s:s, s:s?}", "line",
                                                        (json_int_t)work->source.segments.items[i].line, "reason",
                                                        rejection_name(segment->reason), "original", segment->spoken,
                                                        "proposed", segment->proposed));
    }
    return rejections;
}

json_t *refine_summary(const refinement *work) {
    const refine_usage *sum = &work->usage;
    json_t *summary = counts_of(work);
    json_t *usage = json_pack("{s:I, s:I, s:I, s:I, s:I}", "cached_tokens", (json_int_t)sum->cached_tokens,
                              "evaluated_tokens", (json_int_t)sum->evaluated_tokens, "completion_tokens",
                              (json_int_t)sum->completion_tokens, "drafted_tokens", (json_int_t)sum->drafted_tokens,
                              "accepted_tokens", (json_int_t)sum->accepted_tokens);
    json_object_update_new(summary, json_pack("{s:I, s:f, s:o, s:o, s:O?}", "resumed", (json_int_t)work->resumed,
                                              "wall_ms", sum->wall_ms, "usage", usage, "rejections",
                                              rejections_of(work), "plan", json_object_get(work->described, "plan")));
    return summary;
}

static json_t *peak_bytes(const json_t *plan) {
    json_t *request = json_pack("{s:s}", "op", "status"), *status = NULL, *peak = NULL;
    node_call(request, NULL, NULL, &status, NULL);
    const json_t *models = json_object_get(status, "models");
    for (size_t i = 0; i < json_array_size(models); i++) {
        const json_t *resident = json_array_get(models, i);
        bool is_ours = true;
        static const char *const keys[] = {"path", "device", "context", "threads", "kv_type"};
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            is_ours &=
                json_equal(json_object_get(json_object_get(resident, "plan"), keys[k]), json_object_get(plan, keys[k]));
        peak = is_ours ? json_object_get(resident, "peak_bytes") : peak;
    }
    peak = peak ? json_incref(peak) : json_null();
    json_decref(status);
    json_decref(request);
    return peak;
}

static json_t *speed_of(const refinement *work) {
    const refine_usage *sum = &work->usage;
    double words = 0;
    for (size_t i = 0; i < work->done; i++) {
        sequence spoken = words_of(work->segments[i].spoken);
        words += (double)spoken.count;
        free(spoken.items);
    }
    return json_pack("{s:o, s:o, s:o, s:o, s:f, s:o}", "ttft_ms", quotient(sum->ttft_ms, sum->answers),
                     "tokens_per_second", quotient(1000 * (sum->completion_tokens - sum->answers), sum->decode_ms),
                     "segments_per_second", quotient(1000 * sum->answers, sum->wall_ms), "words_per_second",
                     quotient(1000 * words, sum->wall_ms), "wall_ms", sum->wall_ms, "peak_bytes",
                     peak_bytes(json_object_get(work->described, "plan")));
}

static json_t *model_of(const refinement *work) {
    const json_t *profile = json_object_get(work->described, "profile");
    model_artifact artifact = {0};
    models_resolve(json_text_at(json_object_get(work->described, "plan"), "artifact", ""), &artifact, NULL);
    json_t *model = evidence_model(&artifact);
    static const char *const keys[] = {"identity",        "format", "weights", "runtime",
                                       "runtime_version", "device", "threads"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(model, keys[i], json_object_get(profile, keys[i]));
    model_artifact_free(&artifact);
    return model;
}

static digest chain_text(digest before, const char *text) { return digest_chain(before, text, strlen(text) + 1); }

/* Two measurements compare only if all of this was the same. */
static json_t *trial_of(const refinement *work, const refine_options *options, const string_list *reference) {
    digest trial = work->prompt.wording;
    for (size_t i = 0; i < reference->count; i++)
        trial = chain_text(chain_text(trial, work->segments[i].spoken), reference->items[i]);
    int64_t threads = json_integer_at(options->target, "threads", 0);
    return json_string(digest_text(digest_chain(trial, &threads, sizeof threads)).text);
}

json_t *refine_measurement(const refinement *work, const refine_options *options, const string_list *reference) {
    error_rates before = {0}, after = {0};
    for (size_t i = 0; i < reference->count; i++) {
        error_rates_add(&before, reference->items[i], work->segments[i].spoken);
        error_rates_add(&after, reference->items[i], refined_words(&work->segments[i]));
    }
    json_t *measurement = counts_of(work);
    json_object_update_new(
        measurement, json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "rejection_rate",
                               quotient(json_number_at(measurement, "rejected", 0), (double)work->done), "before",
                               error_rates_json(&before), "after", error_rates_json(&after), "speed", speed_of(work),
                               "model", model_of(work), "trial", trial_of(work, options, reference)));
    return measurement;
}
