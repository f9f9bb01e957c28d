#include "silicon/evidence.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"

#include <math.h>

#define EVIDENCE_VERSION 1
#define EVIDENCE_FOLDER "measurements/refine"
#define FEWEST_SEGMENTS 50
/* Twice the pace of speech. */
#define SPARE_WORDS_PER_SECOND 5

json_t *evidence_model(const model_artifact *artifact) {
    const json_t *source = json_object_get(artifact->record, "source");
    return json_pack("{s:o, s:s?, s:s?, s:s?, s:I, s:I}", "artifact", json_from_text(artifact->id), "repository",
                     json_text_at(source, "repository", NULL), "revision", json_text_at(source, "revision", NULL),
                     "licence", json_text_at(artifact->record, "licence", NULL), "bytes", (json_int_t)artifact->bytes,
                     "modified_ms", (json_int_t)artifact->modified_ms);
}

static const char *model_text(const json_t *measurement, const char *key) {
    return json_text_at(json_object_get(measurement, "model"), key, "");
}

static double figure(const json_t *measurement, const char *group, const char *key) {
    return json_number_at(json_object_get(measurement, group), key, NAN);
}

/* The options that change a route's answers, besides its model. */
static json_t *options_of(const json_t *target) {
    return json_sprintf("%s, %s", json_text_at(target, "device", "auto"), json_text_at(target, "kv_type", "f16"));
}

static hearth_status replace(const char *path, const json_t *stored, hearth_error *error) {
    json_t *before = NULL;
    json_read_file(path, MIB, &before, NULL);
    bool is_later = json_integer_at(before, "version", 0) > EVIDENCE_VERSION;
    json_decref(before);
    if (is_later)
        return FAIL(error, HEARTH_UNSUPPORTED, "%s was written by a later Hearth; upgrade to replace it", path);
    return json_write_file(path, stored, error);
}

hearth_status evidence_save(const json_t *target, const json_t *measurement, hearth_error *error) {
    char *folder = NULL;
    TRY(home_folder(HOME_DATA, EVIDENCE_FOLDER, &folder, error));
    json_t *stored = json_pack("{s:i, s:I, s:o}", "version", EVIDENCE_VERSION, "measured_ms",
                               (json_int_t)clock_unix_ms(), "options", options_of(target));
    json_object_update_missing(stored, (json_t *)measurement);
    char *key = xformat("%s\n%s\n%s", model_text(stored, "artifact"), json_text_at(stored, "trial", ""),
                        json_text_at(stored, "options", ""));
    char *path = xformat("%s/%s.json", folder, digest_text(digest_of(key, strlen(key))).text);
    hearth_status status = replace(path, stored, error);
    json_decref(stored);
    free(path);
    free(key);
    free(folder);
    return status;
}

static bool is_current(const json_t *measurement) {
    model_artifact artifact = {0};
    bool same = models_resolve(model_text(measurement, "artifact"), &artifact, NULL) == HEARTH_OK;
    json_t *now = evidence_model(&artifact), *value = NULL;
    const char *key = NULL;
    json_object_foreach (now, key, value)
        same &= json_equal(value, json_object_get(json_object_get(measurement, "model"), key));
    json_decref(now);
    model_artifact_free(&artifact);
    return same;
}

/* Those that can be read, and that hold for this target and the models as they are now. */
static json_t *measurements_for(const json_t *target) {
    json_t *measurements = json_array(), *options = options_of(target);
    char *folder = home_path(HOME_DATA, EVIDENCE_FOLDER);
    string_list names = {0};
    folder_list(folder, &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        char *path = path_join(folder, names.items[i]);
        json_t *measurement = NULL;
        json_read_file(path, MIB, &measurement, NULL);
        if (json_integer_at(measurement, "version", 0) == EVIDENCE_VERSION &&
            json_equal(json_object_get(measurement, "options"), options) && is_current(measurement))
            json_array_append(measurements, measurement);
        json_decref(measurement);
        free(path);
    }
    string_list_free(&names);
    free(folder);
    json_decref(options);
    return measurements;
}

static const json_t *latest_of(const json_t *measurements, const char *artifact_id, int64_t fewest_segments) {
    const json_t *latest = NULL;
    for (size_t i = 0; i < json_array_size(measurements); i++) {
        const json_t *each = json_array_get(measurements, i);
        if (text_equals(model_text(each, "artifact"), artifact_id) &&
            json_integer_at(each, "segments", 0) >= fewest_segments &&
            json_integer_at(each, "measured_ms", 0) >= json_integer_at(latest, "measured_ms", 0))
            latest = each;
    }
    return latest;
}

char *evidence_harm(const json_t *measurement) {
    bool harms_words = figure(measurement, "after", "wer") > figure(measurement, "before", "wer");
    const char *rate = harms_words ? "wer" : "written_wer";
    double before = figure(measurement, "before", rate), after = figure(measurement, "after", rate);
    if (after > before)
        return xformat("%s makes transcripts worse: word errors%s rose from %.1f%% to %.1f%% on %d segments.",
                       model_text(measurement, "artifact"), harms_words ? "" : ", with case and punctuation,",
                       100 * before, 100 * after, (int)json_integer_at(measurement, "segments", 0));
    return NULL;
}

static bool has_fewer_errors(const json_t *a, const json_t *b) {
    double words = figure(a, "after", "wer") - figure(b, "after", "wer");
    double written = figure(a, "after", "written_wer") - figure(b, "after", "written_wer");
    return words <= 0 && written <= 0 && words + written < 0;
}

const char *evidence_objection(const json_t *usual, const json_t *candidate) {
    char *harm = evidence_harm(candidate);
    bool harms = harm != NULL;
    free(harm);
    if (harms)
        return "it makes transcripts worse";
    if (!has_fewer_errors(candidate, usual))
        return "its quality is not better";
    if (json_number_at(candidate, "rejection_rate", 1) > json_number_at(usual, "rejection_rate", 0))
        return "more of its answers are rejected";
    if (!(figure(candidate, "speed", "words_per_second") >= SPARE_WORDS_PER_SECOND))
        return "it has no speed to spare";
    const char *licence = model_text(candidate, "licence");
    if (!*licence || text_equals(licence, "unknown") || !*model_text(candidate, "revision"))
        return "it has no recorded licence and revision";
    return NULL;
}

static const json_t *best_against(const json_t *usual, const json_t *measurements, json_t *reasons) {
    const json_t *best = NULL;
    for (size_t i = 0; i < json_array_size(measurements); i++) {
        const json_t *each = json_array_get(measurements, i);
        if (each == usual || !json_equal(json_object_get(each, "trial"), json_object_get(usual, "trial")))
            continue;
        const char *objection = evidence_objection(usual, each);
        if (objection)
            json_array_append_new(reasons,
                                  json_sprintf("Not %s for transcripts: %s.", model_text(each, "artifact"), objection));
        else if (!best || figure(each, "after", "written_wer") < figure(best, "after", "written_wer"))
            best = each;
    }
    return best;
}

json_t *evidence_better_target(const json_t *target, const model_artifact *usual, json_t *reasons) {
    if (!text_equals(json_text_at(target, "workload", NULL), "refine") || json_object_get(target, "model") ||
        json_object_get(target, "profile"))
        return NULL;
    json_t *measurements = measurements_for(target), *better = NULL;
    const json_t *measured = latest_of(measurements, usual->id, FEWEST_SEGMENTS);
    const json_t *best = measured ? best_against(measured, measurements, reasons) : NULL;
    if (best) {
        better = json_deep_copy(target);
        json_object_set_new(better, "model", json_string(model_text(best, "artifact")));
        json_array_append_new(reasons,
                              json_sprintf("%s refines transcripts better than %s, with no more rejections and "
                                           "speed to spare.",
                                           model_text(best, "artifact"), usual->id));
    } else if (!measured) {
        json_array_append_new(reasons, json_sprintf("%s is not measured on transcripts, so no other model is weighed "
                                                    "against it; `hearth refine --suite` measures.",
                                                    usual->id));
    }
    json_decref(measurements);
    return better;
}

char *evidence_warning(const json_t *target, const char *artifact_id) {
    json_t *measurements = measurements_for(target);
    char *warning = evidence_harm(latest_of(measurements, artifact_id, 0));
    json_decref(measurements);
    return warning;
}
