#include "base/clock.h"
#include "base/file.h"
#include "base/os.h"
#include "base/path.h"
#include "engine/engine.h"
#include "session/private.h"

#define DEFAULT_DISK_BYTES (8 * GIB)
#define DEFAULT_MEMORY_BYTES (512 * MIB)
#define LARGEST_SPAN_BYTES (32 * MIB)
enum { MOST_THREADS = 512, LARGEST_CONTEXT = 1 << 24 };

hearth_status options_copy(void *ours, size_t size, const void *theirs, hearth_error *error) {
    memset(ours, 0, size);
    size_t their_size = theirs ? *(const size_t *)theirs : size;
    if (their_size < sizeof(size_t) || their_size > size)
        return FAIL(error, HEARTH_INVALID, "an options struct was not set up with its HEARTH_*_INIT of this release");
    if (theirs)
        memcpy(ours, theirs, their_size);
    return HEARTH_OK;
}

hearth_status model_choose_context(const hearth_model_facts *facts, uint32_t asked, uint32_t *context,
                                   hearth_error *error) {
    uint32_t ceiling = facts->trained_context ? MIN(facts->trained_context, LARGEST_CONTEXT) : HEARTH_DEFAULT_CONTEXT;
    *context = asked ? asked : MIN(ceiling, HEARTH_DEFAULT_CONTEXT);
    if (*context > ceiling)
        return FAIL_COUNTS(error, HEARTH_CONTEXT_EXCEEDED, asked, ceiling,
                           "a context of %u tokens is beyond the %u that this model was trained for", asked, ceiling);
    return HEARTH_OK;
}

static hearth_status open_in_engine(hearth_model *model, const char *path, const hearth_model_options *options,
                                    hearth_engine_options *chosen, hearth_error *error) {
    if (options->threads > MOST_THREADS)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, options->threads, MOST_THREADS, "%u threads are more than %d",
                           options->threads, MOST_THREADS);
    model->kv_type = xstrdup(options->kv_type ? options->kv_type : "f16");
    *chosen = (hearth_engine_options){.device = options->device ? options->device : "auto",
                                      .kv_type = model->kv_type,
                                      .engine_options = options->engine_options ? options->engine_options : "{}",
                                      .threads = options->threads ? options->threads : os_physical_cores(),
                                      .batch_size = options->grid};
    TRY(engine_for_path(path, options->engine, &model->engine, error));
    TRY(model->engine->inspect(path, model->kv_type, &model->facts, error));
    TRY(model_choose_context(&model->facts, options->context, &chosen->context, error));
    char *name = path_join("engines", model->engine->name);
    char *folder = home_path(HOME_CACHE, name);
    /* A cache that cannot be written only makes the next start slower. */
    folder_make(folder, NULL);
    chosen->cache_folder = folder;
    hearth_status status = model->engine->model_open(path, chosen, &model->handle, &model->info, error);
    chosen->cache_folder = NULL;
    if (status != HEARTH_OK)
        model->handle = NULL;
    free(folder);
    free(name);
    TRY(status);
    return engine_check_info(model->engine, &model->info, error);
}

static hearth_status read_vocabulary(hearth_model *model, hearth_error *error) {
    vocabulary_read(&model->vocabulary, model->engine, model->handle, model->info.vocab_size);
    hearth_tokens sample = {0};
    hearth_status status = hearth_tokenize(model, "a", 1, HEARTH_TEXT_PLAIN, &sample, error);
    size_t size = 0;
    const char *bytes = sample.count ? hearth_token_bytes(model, sample.items[0], &size) : NULL;
    model->vocabulary.adds_space = size && bytes[0] == ' ';
    hearth_tokens_free(&sample);
    return status;
}

static void open_store(hearth_model *model, const hearth_model_options *options) {
    const measured *found = &model->measured;
    /* Without a cache, a model that cannot rewind still keeps its checkpoints, in memory. */
    if (!found->saves || (options->no_cache && found->rewinds))
        return;
    uint64_t disk_bytes = options->cache_disk_bytes ? options->cache_disk_bytes : DEFAULT_DISK_BYTES;
    store_options chosen = {.identity = model->identity,
                            .identity_parts = model->identity_parts,
                            .grid = found->grid,
                            .divisible = found->rewinds,
                            .disk_bytes = options->no_cache ? 0 : disk_bytes,
                            .memory_bytes =
                                options->cache_memory_bytes ? options->cache_memory_bytes : DEFAULT_MEMORY_BYTES};
    uint64_t span_bytes = MIN(LARGEST_SPAN_BYTES, MIN(chosen.memory_bytes, disk_bytes) / 4);
    size_t tokens = (size_t)MIN(span_bytes / MAX(model->facts.kv_bytes_per_token, 1), 1024);
    model->span_size = MAX(on_grid(model, tokens), found->grid);
    model->uses_disk = !options->no_cache;
    model->store = store_open(&chosen);
}

static hearth_status prepare(hearth_model *model, const char *path, const hearth_model_options *options,
                             hearth_error *error) {
    hearth_engine_options chosen;
    int64_t began_ms = clock_unix_ms();
    file_info before = file_stat(path);
    TRY(open_in_engine(model, path, options, &chosen, error));
    TRY(read_vocabulary(model, error));
    TRY(identity_describe(model, &chosen, error));
    TRY(identity_check_loading(model, path, before, began_ms, error));
    TRY(calibrate(model, options->grid, error));
    json_object_set_new(model->identity_parts, "grid", json_integer(model->measured.grid));
    json_object_set_new(model->identity_parts, "chunk", json_integer(model->measured.chunk));
    model->identity = identity_digest(model->identity_parts);
    model->identity_text = digest_text(model->identity);
    open_store(model, options);
    model_fill_reports(model, chosen.threads);
    return HEARTH_OK;
}

hearth_status hearth_model_open(const char *path, const hearth_model_options *options, hearth_model **model,
                                hearth_error *error) {
    hearth_model_options copy;
    hearth_error unwanted;
    *model = NULL;
    TRY(options_copy(&copy, sizeof copy, options, error));
    if (!path)
        return FAIL(error, HEARTH_INVALID, "no model was named");
    hearth_model *opened = xcalloc(1, sizeof *opened);
    uv_mutex_init_recursive(&opened->lock);
    opened->runs = json_object();
    hearth_status status = prepare(opened, path, &copy, error ? error : &unwanted);
    if (status == HEARTH_OK)
        *model = opened;
    else
        hearth_model_close(opened);
    return status;
}

void hearth_model_close(hearth_model *model) {
    if (!model)
        return;
    store_close(model->store);
    if (model->speed_changed)
        calibration_save(model);
    for (size_t i = model->attachments.count; i-- > 0;)
        model->attachments.items[i].kind->release(model->attachments.items[i].made);
    if (model->spare)
        model->engine->sequence_close(model->spare);
    if (model->handle)
        model->engine->model_close(model->handle);
    vocabulary_free(&model->vocabulary);
    json_decref(model->runs);
    json_decref(model->identity_parts);
    uv_mutex_destroy(&model->lock);
    free(model->attachments.items);
    free(model->files.items);
    free((void *)model->limitations.items);
    free(model->kv_type);
    free(model);
}

hearth_status model_attached(hearth_model *model, const model_attachment *kind, void **made, hearth_error *error) {
    hearth_status status = HEARTH_OK;
    size_t at = 0;
    uv_mutex_lock(&model->lock);
    while (at < model->attachments.count && model->attachments.items[at].kind != kind)
        at++;
    if (at < model->attachments.count)
        *made = model->attachments.items[at].made;
    else if ((status = kind->make(model, made, error)) == HEARTH_OK)
        LIST_PUSH(&model->attachments, (attached){kind, *made});
    uv_mutex_unlock(&model->lock);
    return status;
}

const hearth_engine_model_info *model_info(const hearth_model *model) { return &model->info; }

const json_t *model_identity(const hearth_model *model) { return model->identity_parts; }

void model_flush(hearth_model *model) {
    if (model->store)
        store_flush(model->store);
}

void model_forget(hearth_model *model, const char *owner) {
    if (model->store)
        store_forget(model->store, owner);
}

json_t *model_store_json(hearth_model *model) { return model->uses_disk ? store_json(model->store) : json_null(); }
