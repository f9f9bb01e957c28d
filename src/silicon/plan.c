#include "silicon/plan.h"

#include "base/os.h"
#include "base/settings.h"
#include "engine/engine.h"
#include "session/model.h"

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

static hearth_status choose(const json_t *target, model_plan *plan, hearth_error *error) {
    hearth_model_options *options = &plan->options;
    const hearth_engine *engine = NULL;
    const char *kv_type = json_text_at(target, "kv_type", "f16");
    if (json_object_get(target, "profile"))
        return FAIL(error, HEARTH_NOT_FOUND, "there is no profile %s", json_text_at(target, "profile", ""));
    TRY(read_budgets(options, error));
    TRY(read_count(target, "ctx", &options->context, error));
    TRY(read_count(target, "threads", &options->threads, error));
    TRY(models_resolve(json_text_at(target, "model", NULL), &plan->artifact, error));
    TRY(engine_for_path(plan->artifact.path, NULL, &engine, error));
    TRY(engine->inspect(plan->artifact.path, kv_type, &plan->facts, error));
    TRY(model_choose_context(&plan->facts, options->context, &options->context, error));
    options->threads = options->threads ? options->threads : os_physical_cores();
    options->engine = engine->name;
    plan->bytes =
        plan->facts.weight_bytes + plan->facts.working_bytes + plan->facts.kv_bytes_per_token * options->context;
    plan->shown = json_pack("{s:o, s:o, s:o, s:s, s:s, s:o, s:s, s:i, s:i, s:s, s:I, s:n, s:[s]}", "model",
                            json_from_text(plan->artifact.name), "artifact", json_from_text(plan->artifact.id), "path",
                            json_from_text(plan->artifact.path), "runtime", engine->name, "format",
                            engine->model_format, "weights", json_from_text(plan->facts.weights), "device",
                            json_text_at(target, "device", "auto"), "context", (int)options->context, "threads",
                            (int)options->threads, "kv_type", kv_type, "memory_bytes", (json_int_t)plan->bytes,
                            "profile", "reasons", "Nothing was measured for this model, so these are the defaults.");
    options->device = json_text_at(plan->shown, "device", NULL);
    options->kv_type = json_text_at(plan->shown, "kv_type", NULL);
    return HEARTH_OK;
}

hearth_status plan_make(const json_t *target, model_plan *plan, hearth_error *error) {
    hearth_error unwanted;
    *plan = (model_plan){.options = HEARTH_MODEL_OPTIONS_INIT};
    hearth_status status = choose(target, plan, error ? error : &unwanted);
    if (status != HEARTH_OK)
        plan_free(plan);
    return status;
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
    return shown;
}

void plan_free(model_plan *plan) {
    model_artifact_free(&plan->artifact);
    json_decref(plan->shown);
    *plan = (model_plan){0};
}
