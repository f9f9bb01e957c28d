#include "models/job.h"

#include "base/file.h"
#include "base/path.h"
#include "engine/engine.h"
#include "models/checksum.h"
#include "models/download.h"
#include "models/offers.h"
#include "models/recipe.h"

#include <strings.h>

/* A conversion writes the model once at full precision and once smaller. */
#define BUILD_ROOM_FACTOR 1.6

typedef struct running_job {
    const model_job *job;
    const model_observer *observer;
    model_folder folder;
    hub_listing listing;
    char *downloads;
    json_t *record, *source; /* the second is inside the first */
    model_artifact *artifact;
} running_job;

static bool has_source(const json_t *record, const char *repository, const char *commit) {
    const json_t *source = json_object_get(record, "source");
    return repository && strcasecmp(json_text_at(source, "repository", ""), repository) == 0 &&
           (!commit || text_equals(json_text_at(source, "revision", NULL), commit));
}

static bool is_whole(const model_artifact *artifact) {
    const json_t *files = json_object_get(artifact->record, "files");
    char *folder = json_object_get(artifact->record, "entry") ? path_parent(artifact->path) : xstrdup(artifact->path);
    bool whole = true;
    for (size_t i = 0; i < json_array_size(files) && whole; i++) {
        char *path = path_join(folder, json_text_at(json_array_get(files, i), "name", ""));
        whole = (int64_t)file_stat(path).size == json_integer_at(json_array_get(files, i), "bytes", -1);
        free(path);
    }
    free(folder);
    return whole;
}

/* Gives the installed artifact if it is this commit's. Another commit of the same source may replace it; another
 * source may not. */
static hearth_status check_installed(running_job *run, const char *format, const char *weights, const char *commit,
                                     hearth_error *error) {
    model_artifact *present = run->artifact;
    hearth_status status = installed_read(run->folder.name, format, weights, present, error);
    if (status != HEARTH_OK)
        return status == HEARTH_UNSUPPORTED ? status : HEARTH_OK;
    const model_job *job = run->job;
    const json_t *source = json_object_get(present->record, "source");
    bool same_folder = text_equals(json_text_at(source, "folder", NULL), json_text_at(run->source, "folder", NULL));
    if (same_folder && has_source(present->record, job->repository, commit) && is_whole(present))
        return HEARTH_OK;
    if (job->repository ? !has_source(present->record, job->repository, NULL) : !same_folder)
        status = FAIL(error, HEARTH_INVALID, "%s is installed from %s; give another --name, or `hearth model rm` it",
                      present->id, json_text_at(source, "repository", json_text_at(source, "folder", "elsewhere")));
    model_artifact_free(present);
    return status;
}

static hearth_status settle_variant(running_job *run, const model_format *format, const char *weights,
                                    hearth_error *error) {
    json_object_set_new(run->record, "format", json_string(format->name));
    json_object_set_new(run->record, "weights", json_string(weights));
    return check_installed(run, format->name, weights, run->listing.commit, error);
}

static hearth_status check_usable(const running_job *run, hearth_error *error) {
    const char *entry = json_text_at(run->record, "entry", NULL);
    char *path = entry ? path_join(run->folder.files, entry) : xstrdup(run->folder.files);
    const hearth_engine *engine;
    hearth_model_facts facts = {0};
    hearth_status status = engine_for_path(path, NULL, &engine, error);
    if (status == HEARTH_OK)
        status = engine->inspect(path, "f16", &facts, error);
    free(path);
    if (status != HEARTH_OK)
        error_prefix(error, "%s was not installed", run->folder.name);
    return status;
}

static hearth_status install(running_job *run, hearth_error *error) {
    TRY(check_usable(run, error));
    TRY(model_folder_install(&run->folder, run->record, error));
    return installed_read(run->folder.name, json_text_at(run->record, "format", ""),
                          json_text_at(run->record, "weights", ""), run->artifact, error);
}

static hearth_status download(running_job *run, const hub_choice *files, double spare_factor, json_t *described_in,
                              hearth_error *error) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < files->count; i++)
        bytes += files->items[i]->size;
    run->observer->note("getting %s at %.12s: %s, licence %s", run->listing.repository, run->listing.commit,
                        size_text(bytes).text, json_text_at(run->record, "licence", "not stated"));
    json_t *described = json_array();
    json_object_set_new(described_in, "files", described);
    uint64_t spare = (uint64_t)(spare_factor * (double)MIN(bytes, UINT64_MAX / 4));
    return download_files(&run->listing, files, run->downloads, spare, run->observer, described, error);
}

static hearth_status move_downloads(const running_job *run, const hub_choice *files, hearth_error *error) {
    hearth_status status = folder_make(run->folder.files, error);
    for (size_t i = 0; i < files->count && status == HEARTH_OK; i++) {
        char *from = path_join(run->downloads, files->items[i]->path);
        char *to = path_join(run->folder.files, path_name(from));
        status = file_rename(from, to, error);
        free(to);
        free(from);
    }
    return status;
}

static hearth_status pull_prebuilt(running_job *run, const prebuilt *chosen, hearth_error *error) {
    TRY(settle_variant(run, chosen->format, chosen->weights, error));
    if (run->artifact->path)
        return HEARTH_OK;
    if (!chosen->format->marker)
        json_object_set_new(run->record, "entry", json_string(path_name(chosen->files.items[0]->path)));
    TRY(download(run, &chosen->files, 0, run->record, error));
    TRY(move_downloads(run, &chosen->files, error));
    return install(run, error);
}

static hearth_status settle_recipe(running_job *run, hearth_error *error) {
    const model_spec *spec = &run->job->spec;
    const model_format *format = spec->format ? spec->format : &model_formats[0];
    const char *weights = spec->weights[0] ? spec->weights : format->weights[0];
    if (format->weights[weights_rank(format, weights)])
        return settle_variant(run, format, weights, error);
    buffer choices = {0};
    for (const char *const *choice = format->weights; *choice; choice++)
        buffer_format(&choices, "%s%s", choices.size ? ", " : "", *choice);
    hearth_status status = FAIL(error, HEARTH_INVALID, "the %s recipe cannot make %s weights; it makes %s",
                                format->name, weights, buffer_text(&choices));
    buffer_free(&choices);
    return status;
}

static hearth_status build(running_job *run, const char *source, hearth_error *error) {
    TRY(recipe_run(&run->folder, source, run->record, run->observer, error));
    json_t *files;
    hearth_status status = checksum_folder(run->folder.files, NULL, run->observer, &files, error);
    json_object_set_new(run->record, "files", files);
    return status == HEARTH_OK ? install(run, error) : status;
}

static hearth_status build_from_hub(running_job *run, const hub_choice *files, hearth_error *error) {
    TRY(settle_recipe(run, error));
    if (run->artifact->path)
        return HEARTH_OK;
    TRY(download(run, files, BUILD_ROOM_FACTOR, run->source, error));
    return build(run, run->downloads, error);
}

static hearth_status build_from_folder(running_job *run, hearth_error *error) {
    const char *source = run->job->source_folder;
    TRY(settle_recipe(run, error));
    json_t *files;
    hearth_status status = checksum_folder(source, is_source_file, run->observer, &files, error);
    json_object_set_new(run->source, "files", files);
    TRY(status);
    for (size_t i = 0; i < json_array_size(files); i++)
        if (text_ends_with(json_text_at(json_array_get(files, i), "name", ""), ".safetensors"))
            return build(run, source, error);
    return FAIL(error, HEARTH_BAD_MODEL,
                "%s has no .safetensors file to build from; a model that is ready needs only --model PATH", source);
}

static hearth_status take_best_offer(running_job *run, hearth_error *error) {
    const model_order *order = run->job->order;
    prebuilt chosen = {0};
    hub_choice sources = {0};
    hearth_status status =
        order->builds ? FAIL(error, HEARTH_NOT_FOUND, "%s has no safetensors to build from; try `hearth model pull`",
                             run->listing.repository)
                      : offers_prebuilt(&run->listing, &run->job->spec, order->folder, &chosen, error);
    if (status == HEARTH_OK)
        status = pull_prebuilt(run, &chosen, error);
    else if (!order->folder && offers_source(&run->listing, &sources))
        status = build_from_hub(run, &sources, error);
    free(sources.items);
    free(chosen.files.items);
    return status;
}

static hearth_status get_from_hub(running_job *run, hearth_error *error) {
    const model_job *job = run->job;
    if (job->spec.format && job->spec.weights[0]) { /* a pinned model that is installed needs no network */
        TRY(check_installed(run, job->spec.format->name, job->spec.weights, job->revision, error));
        if (run->artifact->path)
            return HEARTH_OK;
    }
    TRY(hub_list(job->repository, job->revision, run->observer, &run->listing, error));
    json_object_set_new(run->source, "repository", json_string(job->repository));
    json_object_set_new(run->source, "revision", json_string(run->listing.commit));
    json_object_set_new(run->record, "licence", json_from_text(job->licence ? job->licence : run->listing.licence));
    run->downloads = xformat("%s/.download-%s", run->folder.path, run->listing.commit);
    TRY(take_best_offer(run, error));
    return job->order->keeps_source ? HEARTH_OK : file_remove(run->downloads, error);
}

static hearth_status wait_for_folder(running_job *run, hearth_error *error) {
    hearth_status status = model_folder_open(run->job->spec.name, &run->folder, error);
    if (status == HEARTH_BUSY)
        run->observer->note("waiting for another pull or build of %s", run->job->spec.name);
    while (status == HEARTH_BUSY) {
        if (run->observer->interrupted())
            return FAIL(error, HEARTH_CANCELLED, "interrupted");
        uv_sleep(100);
        status = model_folder_open(run->job->spec.name, &run->folder, error);
    }
    return status;
}

hearth_status job_run(const model_job *job, model_artifact *artifact, hearth_error *error) {
    running_job run = {.job = job, .observer = job->order->observer, .source = json_object(), .artifact = artifact};
    run.record = json_pack("{s:i, s:n, s:o}", "version", RECORD_VERSION, "licence", "source", run.source);
    const char *folder = job->source_folder ? job->source_folder : job->order->folder;
    if (folder)
        json_object_set_new(run.source, "folder", json_from_text(folder));
    hearth_status status = wait_for_folder(&run, error);
    if (status == HEARTH_OK)
        status = job->repository ? get_from_hub(&run, error) : build_from_folder(&run, error);
    if (status != HEARTH_OK)
        model_artifact_free(artifact);
    model_folder_close(&run.folder);
    hub_listing_free(&run.listing);
    json_decref(run.record);
    free(run.downloads);
    return status;
}
