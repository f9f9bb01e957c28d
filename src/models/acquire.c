/* Turns what the user asked for into a job. */
#include "models/acquire.h"

#include "base/file.h"
#include "base/os.h"
#include "base/path.h"
#include "models/catalog.h"
#include "models/hub.h"
#include "models/job.h"

#include <stdio.h>

/* Options win over the tags in the source's name. */
static hearth_status apply_options(const model_order *order, model_spec *spec, hearth_error *error) {
    if (order->format && !(spec->format = format_named(order->format)))
        return FAIL(error, HEARTH_INVALID, "\"%s\" is not a format: use gguf, openvino or onnx", order->format);
    if (order->weights && !name_is_plain(order->weights))
        return FAIL(error, HEARTH_INVALID, "\"%s\" is not a type of weights, such as q4_0 or int4", order->weights);
    if (order->weights) {
        char *weights = name_lowered(order->weights);
        snprintf(spec->weights, sizeof spec->weights, "%s", weights);
        free(weights);
    }
    return HEARTH_OK;
}

static hearth_status run_as(model_job job, const char *source, model_artifact *artifact, hearth_error *error) {
    char *name = job.order->name ? name_lowered(job.order->name) : name_of_source(source);
    snprintf(job.spec.name, sizeof job.spec.name, "%s", name);
    free(name);
    return job_run(&job, artifact, error);
}

static hearth_status acquire_entry(const model_order *order, model_spec spec, const json_t *entry,
                                   model_artifact *artifact, hearth_error *error) {
    const char *name = json_text_at(entry, "name", "");
    if (!spec.format)
        spec.format = &model_formats[0];
    if (!spec.weights[0])
        snprintf(spec.weights, sizeof spec.weights, "%s",
                 spec.format == &model_formats[0] ? json_text_at(entry, "weights", "") : spec.format->weights[0]);
    const json_t *place = order->builds ? NULL : json_object_get(entry, spec.format->name);
    if (!place && !(place = json_object_get(entry, "safetensors")))
        return FAIL(error, HEARTH_NOT_FOUND, "the catalog has no safetensors for %s; name a repository that does",
                    name);
    model_job job = {.order = order,
                     .spec = spec,
                     .repository = json_text_at(place, "repository", ""),
                     .revision = order->revision ? order->revision : json_text_at(place, "revision", ""),
                     .licence = order->revision ? NULL : json_text_at(entry, "licence", NULL)};
    return run_as(job, name, artifact, error);
}

static uint64_t machine_memory(void) {
    uint64_t total = uv_get_total_memory(), limit = uv_get_constrained_memory();
    return limit > 0 ? MIN(limit, total) : total;
}

static hearth_status acquire_best(const model_order *order, const json_t *catalog, model_artifact *artifact,
                                  hearth_error *error) {
    if (order->revision || order->name || order->folder)
        return FAIL(error, HEARTH_INVALID, "--revision, --name and --folder need a model to be named");
    model_spec spec = {0};
    TRY(apply_options(order, &spec, error));
    if (!spec.format && !spec.weights[0]) {
        hearth_status status = models_resolve(NULL, artifact, error);
        if (status != HEARTH_NOT_FOUND)
            return status;
    }
    for (size_t i = 0; i < json_array_size(catalog); i++) {
        const json_t *entry = json_array_get(catalog, i);
        if (!catalog_suits(entry, machine_memory(), os_physical_cores()))
            continue;
        hearth_error reason = {0};
        hearth_status status = acquire_entry(order, spec, entry, artifact, &reason);
        bool too_large_for_disk = status == HEARTH_DISK_FULL && reason.needed > 0;
        if (status != HEARTH_DENIED && status != HEARTH_NOT_FOUND && !too_large_for_disk) {
            if (error)
                *error = reason;
            return status;
        }
        order->observer->note("passing over %s: %s", json_text_at(entry, "name", ""), reason.message);
    }
    return FAIL(error, HEARTH_NOT_FOUND, "no model of the catalog could be had; name another, or give --model PATH");
}

static hearth_status acquire_folder(const model_order *order, model_artifact *artifact, hearth_error *error) {
    if (order->revision)
        return FAIL(error, HEARTH_INVALID, "%s is a folder, which has no --revision", order->source);
    model_job job = {.order = order};
    char *folder;
    TRY(apply_options(order, &job.spec, error));
    TRY(path_resolve(order->source, &folder, error));
    job.source_folder = folder;
    hearth_status status = run_as(job, folder, artifact, error);
    free(folder);
    return status;
}

static hearth_status acquire_named(const model_order *order, const json_t *catalog, model_artifact *artifact,
                                   hearth_error *error) {
    static const char address[] = "https://huggingface.co/";
    model_spec spec;
    bool parsed = spec_parse(order->source + (text_starts_with(order->source, address) ? strlen(address) : 0), &spec);
    const json_t *entry = parsed ? json_array_get(catalog, catalog_rank(catalog, spec.name)) : NULL;
    if (!entry && order->builds && file_stat(order->source).kind == FILE_FOLDER)
        return acquire_folder(order, artifact, error);
    if (!entry && !(parsed && hub_is_repository(spec.name)))
        return FAIL(error, HEARTH_NOT_FOUND,
                    "\"%s\" is %s a name in `hearth model list --catalog` nor OWNER/REPOSITORY on the hub",
                    order->source, order->builds ? "not a folder, nor" : "neither");
    TRY(apply_options(order, &spec, error));
    if (entry)
        return acquire_entry(order, spec, entry, artifact, error);
    model_job job = {
        .order = order, .spec = spec, .repository = spec.name, .revision = order->revision ? order->revision : "main"};
    return run_as(job, spec.name, artifact, error);
}

hearth_status models_acquire(const model_order *order, model_artifact *artifact, hearth_error *error) {
    *artifact = (model_artifact){0};
    json_t *catalog;
    TRY(catalog_load(&catalog, error));
    hearth_status status =
        order->source ? acquire_named(order, catalog, artifact, error) : acquire_best(order, catalog, artifact, error);
    json_decref(catalog);
    return status;
}
