#include "silicon/plan.h"

#include "base/file.h"
#include "base/os.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/text.h"
#include "engine/engine.h"
#include "session/model.h"
#include "silicon/evidence.h"
#include "silicon/hardware.h"
#include "silicon/profile.h"
#include "silicon/routes.h"

static hearth_status read_count(const json_t *target, const char *key, uint32_t *count, hearth_error *error) {
    int64_t value = json_integer_at(target, key, 0);
    *count = (uint32_t)value;
    return value == *count ? HEARTH_OK : FAIL(error, HEARTH_INVALID, "%s is out of range", key);
}

static hearth_status read_budgets(hearth_model_options *options, hearth_error *error) {
    json_t *settings = NULL;
    TRY(settings_load(&settings, error));
    options->cache_disk_bytes = (uint64_t)json_integer_at(settings, "cache_disk_mb", 0) * MIB;
    options->cache_memory_bytes = (uint64_t)json_integer_at(settings, "cache_memory_mb", 0) * MIB;
    json_decref(settings);
    return HEARTH_OK;
}

/* The target, with what it leaves open taken from the profile. */
static json_t *filled_from(const json_t *target, const json_t *profile) {
    static const char *const keys[] = {"device", "threads", "grid", "kv_type"};
    json_t *filled = target ? json_deep_copy(target) : json_object();
    /* The profile's device is the one of the class that was asked for. */
    if (profile &&
        route_has_device(target, json_text_at(profile, "device", ""), json_text_at(profile, "device_class", "")))
        json_object_del(filled, "device");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *value = json_object_get(profile, keys[i]);
        if (value && !json_is_null(value) && !json_object_get(filled, keys[i]))
            json_object_set(filled, keys[i], value);
    }
    return filled;
}

static hearth_status take_artifact(model_list *matches, const json_t *profile, model_artifact *artifact,
                                   hearth_error *error) {
    const char *id = json_text_at(profile, "model", NULL), *format = json_text_at(profile, "format", NULL);
    for (size_t i = 0; i < matches->count; i++) {
        model_artifact *match = &matches->items[i];
        if (id ? text_equals(match->id, id) : !format || !match->format || text_equals(match->format, format)) {
            *artifact = *match;
            *match = (model_artifact){0};
            return HEARTH_OK;
        }
    }
    if (id)
        return FAIL(error, HEARTH_MISMATCH, "the profile %s is for %s; leave --model out",
                    json_text_at(profile, "id", ""), id);
    return FAIL(error, HEARTH_NOT_FOUND,
                "the profile %s needs a model in the %s format; run `hearth model build %s --format %s`",
                json_text_at(profile, "id", ""), format, matches->items[0].name, format);
}

static hearth_status choose_route(const json_t *target, model_artifact *artifact, json_t **profile, json_t *reasons,
                                  hearth_error *error) {
    const char *asked = json_text_at(target, "profile", NULL);
    if (asked) {
        TRY(profile_load(asked, profile, error));
        json_array_append_new(reasons, json_sprintf("The profile %s was asked for.", asked));
        json_array_extend(reasons, json_object_get(*profile, "warnings"));
        char *stale = json_object_get(*profile, "seen") ? route_staleness(*profile) : NULL;
        if (stale)
            json_array_append_new(reasons, json_sprintf("Only its settings are used: %s.", stale));
        free(stale);
    }
    model_list matches;
    TRY(models_match(json_text_at(target, "model", json_text_at(*profile, "model", NULL)), &matches, error));
    if (!asked && !json_flag_at(target, "unmeasured", false))
        *profile = route_fastest(target, &matches, reasons);
    if (!*profile)
        json_array_append_new(reasons, json_string("No measured route applies, so these are the defaults; "
                                                   "`hearth silicon plan` measures."));
    hearth_status status = take_artifact(&matches, *profile, artifact, error);
    model_list_free(&matches);
    return status;
}

static hearth_status choose_engine(const model_plan *plan, const json_t *profile, const hearth_engine **engine,
                                   hearth_error *error) {
    TRY(engine_for_path(plan->artifact.path, json_text_at(profile, "runtime", NULL), engine, error));
    if ((*engine)->recognizes(plan->artifact.path))
        return HEARTH_OK;
    return FAIL(error, HEARTH_MISMATCH, "the profile %s needs a model in the %s format, which %s is not",
                json_text_at(profile, "id", ""), (*engine)->model_format, plan->artifact.path);
}

static hearth_status choose_options(const json_t *target, const json_t *profile, model_plan *plan,
                                    hearth_error *error) {
    hearth_model_options *options = &plan->options;
    const hearth_engine *engine = NULL;
    const char *kv_type = json_text_at(target, "kv_type", "f16");
    TRY(read_budgets(options, error));
    TRY(read_count(target, "ctx", &options->context, error));
    TRY(read_count(target, "threads", &options->threads, error));
    TRY(read_count(target, "grid", &options->grid, error));
    TRY(choose_engine(plan, profile, &engine, error));
    TRY(engine->inspect(plan->artifact.path, kv_type, &plan->facts, error));
    TRY(model_choose_context(&plan->facts, options->context, &options->context, error));
    options->threads = options->threads ? options->threads : os_physical_cores();
    options->engine = engine->name;
    plan->bytes =
        plan->facts.weight_bytes + plan->facts.working_bytes + plan->facts.kv_bytes_per_token * options->context;
    plan->shown =
        json_pack("{s:o, s:o, s:o, s:s, s:s, s:o, s:s, s:i, s:i, s:s, s:I, s:O?}", "model",
                  json_from_text(plan->artifact.name), "artifact", json_from_text(plan->artifact.id), "path",
                  json_from_text(plan->artifact.path), "runtime", engine->name, "format", engine->model_format,
                  "weights", json_from_text(plan->facts.weights), "device", json_text_at(target, "device", "auto"),
                  "context", (int)options->context, "threads", (int)options->threads, "kv_type", plan->facts.kv_type,
                  "memory_bytes", (json_int_t)plan->bytes, "profile", json_object_get(profile, "id"));
    /* Only a profile gives these: they can name a library to load, and a target may come from an API client. */
    const json_t *engine_options = json_object_get(profile, "engine_options");
    if (json_is_object(engine_options))
        json_object_set_new(plan->shown, "engine_options", system_json(json_dumps(engine_options, JSON_COMPACT)));
    options->engine_options = json_text_at(plan->shown, "engine_options", NULL);
    options->device = json_text_at(plan->shown, "device", NULL);
    options->kv_type = plan->kv_type = xstrdup(kv_type);
    return HEARTH_OK;
}

static hearth_status choose(const json_t *target, model_plan *plan, hearth_error *error) {
    json_t *profile = NULL, *reasons = json_array();
    hearth_status status = choose_route(target, &plan->artifact, &profile, reasons, error);
    json_t *better = status == HEARTH_OK ? evidence_better_target(target, &plan->artifact, reasons) : NULL;
    if (better) {
        model_artifact_free(&plan->artifact);
        json_decref(profile);
        profile = NULL;
        status = choose_route(better, &plan->artifact, &profile, reasons, error);
        json_decref(better);
    }
    json_t *filled = filled_from(target, profile);
    if (status == HEARTH_OK)
        status = choose_options(filled, profile, plan, error);
    json_object_set_new(plan->shown, "reasons", reasons);
    json_decref(filled);
    json_decref(profile);
    return status;
}

hearth_status plan_make(const json_t *target, model_plan *plan, hearth_error *error) {
    hearth_error unwanted;
    *plan = (model_plan){.options = HEARTH_MODEL_OPTIONS_INIT};
    hearth_status status = choose(target, plan, error ? error : &unwanted);
    if (status != HEARTH_OK)
        plan_free(plan);
    return status;
}

int64_t plan_profiles_stamp(void) {
    char *folder = home_path(HOME_DATA, "profiles");
    int64_t stamp = file_stat(folder).modified_ns;
    free(folder);
    return stamp;
}

static void show_certification(const model_plan *plan, const hearth_model *opened, json_t *shown) {
    json_t *profile = NULL;
    if (plan_profiles_stamp() != 0)
        profile_of(plan, opened, &profile, NULL);
    const json_t *certification = json_object_get(profile, "certification");
    bool chat_only = profile_failed(profile, "A2");
    if (json_is_object(certification))
        json_object_set(shown, "profile", json_object_get(profile, "id"));
    if (chat_only)
        json_array_append_new(json_object_get(shown, "reasons"),
                              json_string("Its profile failed tier A2, so it is chat only and nothing is reused."));
    json_object_set_new(shown, "reuse",
                        json_boolean(!chat_only && hearth_model_capabilities(opened)->can_append_tokens));
    json_object_set_new(shown, "tool_calls", json_boolean(json_flag_at(certification, "tool_calls", false)));
    json_decref(profile);
}

void plan_apply(const json_t *shown, json_t *request) {
    if (!json_flag_at(shown, "reuse", true))
        json_object_set_new(request, "no_cache", json_true());
    if (json_flag_at(shown, "tool_calls", false) && json_object_get(request, "root") &&
        !json_object_get(request, "use_tools"))
        json_object_set_new(request, "use_tools", json_true());
}

json_t *plan_json(const model_plan *plan, const hearth_model *opened) {
    json_t *shown = json_deep_copy(plan->shown);
    if (!opened)
        return shown;
    const hearth_profile *profile = hearth_model_profile(opened);
    json_object_update_new(shown, json_pack("{s:o, s:o, s:i, s:i, s:o}", "device", json_from_text(profile->device),
                                            "provider", json_from_text(profile->provider), "context",
                                            (int)profile->context, "grid", (int)profile->grid, "limitations",
                                            json_from_texts(hearth_model_capabilities(opened)->known_limitations)));
    show_certification(plan, opened, shown);
    return shown;
}

void plan_free(model_plan *plan) {
    model_artifact_free(&plan->artifact);
    json_decref(plan->shown);
    free(plan->kv_type);
    *plan = (model_plan){0};
}
