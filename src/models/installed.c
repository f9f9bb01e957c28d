#include "models/installed.h"

#include "base/file.h"
#include "base/os.h"
#include "base/path.h"
#include "models/acquire.h"
#include "models/catalog.h"

#include <strings.h>

static char *artifact_folder(const char *name, const char *format, const char *weights) {
    char *relative = xformat("models/%s/%s-%s", name, format, weights);
    char *folder = home_path(HOME_DATA, relative);
    free(relative);
    return folder;
}

static hearth_status read_record(const char *path, json_t **record, hearth_error *error) {
    TRY(json_read_file(path, 16 * MIB, record, error));
    int64_t version = json_integer_at(*record, "version", 0);
    if (version == RECORD_VERSION)
        return HEARTH_OK;
    json_decref(*record);
    if (version > RECORD_VERSION)
        return FAIL(error, HEARTH_UNSUPPORTED, "%s was written by a later Hearth; upgrade to use this model", path);
    return FAIL(error, HEARTH_CORRUPT, "%s is damaged; pull or build the model again", path);
}

static uint64_t recorded_bytes(const json_t *record) {
    const json_t *files = json_object_get(record, "files");
    uint64_t bytes = 0;
    for (size_t i = 0; i < json_array_size(files); i++)
        bytes += (uint64_t)json_integer_at(json_array_get(files, i), "bytes", 0);
    return bytes;
}

hearth_status installed_read(const char *name, const char *format, const char *weights, model_artifact *artifact,
                             hearth_error *error) {
    char *folder = artifact_folder(name, format, weights);
    char *record_path = path_join(folder, "record.json");
    json_t *record = NULL;
    hearth_status status = read_record(record_path, &record, error);
    if (status == HEARTH_OK) {
        const char *entry = json_text_at(record, "entry", NULL);
        *artifact = (model_artifact){
            .name = xstrdup(name),
            .id = xformat("%s:%s:%s", name, format, weights),
            .path = entry ? xformat("%s/files/%s", folder, entry) : path_join(folder, "files"),
            .format = xstrdup(format),
            .weights = xstrdup(weights),
            .bytes = recorded_bytes(record),
            .modified_ms = file_stat(record_path).modified_ns / 1000000,
            .record = record,
        };
    }
    free(record_path);
    free(folder);
    return status;
}

static hearth_status list_folder(const char *name, string_list *entries, hearth_error *error) {
    char *relative = path_join("models", name);
    char *path = home_path(HOME_DATA, relative);
    hearth_status status = file_stat(path).kind == FILE_FOLDER ? folder_list(path, entries, error) : HEARTH_OK;
    free(path);
    free(relative);
    return status;
}

/* An unreadable artifact is an error only for someone who names it and has nothing else by that name. */
static hearth_status find_in_name(const char *name, const model_spec *spec, model_list *found, hearth_error *error) {
    string_list entries = {0};
    hearth_status status = list_folder(name, &entries, error);
    for (size_t i = 0; i < entries.count; i++) {
        char *weights = strchr(entries.items[i], '-');
        if (!weights)
            continue;
        *weights++ = '\0';
        const model_format *format = format_named(entries.items[i]);
        if (!format || (spec && spec->format && spec->format != format) ||
            (spec && spec->weights[0] && !text_equals(spec->weights, weights)))
            continue;
        model_artifact artifact;
        hearth_status read = installed_read(name, format->name, weights, &artifact, error);
        if (read == HEARTH_OK)
            LIST_PUSH(found, artifact);
        else
            status = read;
    }
    string_list_free(&entries);
    return spec && found->count == 0 ? status : HEARTH_OK;
}

static bool is_better(const model_artifact *a, const model_artifact *b, const json_t *catalog) {
    size_t a_rank = catalog_rank(catalog, a->name), b_rank = catalog_rank(catalog, b->name);
    const model_format *a_format = format_named(a->format), *b_format = format_named(b->format);
    if (a_rank != b_rank)
        return a_rank < b_rank;
    if (!text_equals(a->name, b->name))
        return strcmp(a->name, b->name) < 0;
    if (a_format != b_format)
        return a_format < b_format;
    const char *preferred = json_text_at(json_array_get(catalog, a_rank), "weights", NULL);
    if (text_equals(a->weights, preferred) || text_equals(b->weights, preferred))
        return text_equals(a->weights, preferred);
    return weights_rank(a_format, a->weights) < weights_rank(b_format, b->weights);
}

static hearth_status sort_best_first(model_list *list, hearth_error *error) {
    if (list->count < 2)
        return HEARTH_OK;
    json_t *catalog;
    TRY(catalog_load(&catalog, error));
    for (size_t i = 1; i < list->count; i++) {
        model_artifact moving = list->items[i];
        size_t at = i;
        for (; at > 0 && is_better(&moving, &list->items[at - 1], catalog); at--)
            list->items[at] = list->items[at - 1];
        list->items[at] = moving;
    }
    json_decref(catalog);
    return HEARTH_OK;
}

hearth_status installed_find(const model_spec *spec, model_list *found, hearth_error *error) {
    *found = (model_list){0};
    string_list names = {0};
    hearth_status status = list_folder("", &names, error);
    for (size_t i = 0; i < names.count && status == HEARTH_OK; i++)
        if (name_is_plain(names.items[i]) && (!spec || strcasecmp(spec->name, names.items[i]) == 0))
            status = find_in_name(names.items[i], spec, found, error);
    string_list_free(&names);
    if (status == HEARTH_OK)
        status = sort_best_first(found, error);
    if (status != HEARTH_OK)
        model_list_free(found);
    return status;
}

hearth_status model_folder_open(const char *name, model_folder *folder, hearth_error *error) {
    *folder = (model_folder){0};
    if (!name_is_plain(name))
        return FAIL(error, HEARTH_INVALID,
                    "\"%s\" cannot be a model's name: use letters, digits, '.', '_' and '-' (see --name)", name);
    char *root;
    TRY(home_folder(HOME_DATA, "models", &root, error));
    char *lock_path = xformat("%s/.%s.lock", root, name);
    hearth_status status = os_lock(lock_path, false, &folder->lock, error);
    if (status == HEARTH_OK) {
        folder->name = xstrdup(name);
        folder->path = path_join(root, name);
        folder->work = path_join(folder->path, ".work");
        folder->files = path_join(folder->work, "artifact/files");
        status = file_remove(folder->work, error);
    } else if (status == HEARTH_BUSY) {
        status = FAIL(error, HEARTH_BUSY, "another process is pulling or building %s", name);
    }
    free(lock_path);
    free(root);
    return status == HEARTH_OK ? folder_make(folder->work, error) : status;
}

hearth_status model_folder_install(const model_folder *folder, json_t *record, hearth_error *error) {
    char *staged = path_parent(folder->files);
    char *record_path = path_join(staged, "record.json");
    char *replaced = path_join(folder->work, "replaced");
    char *target =
        artifact_folder(folder->name, json_text_at(record, "format", ""), json_text_at(record, "weights", ""));
    hearth_status status = json_write_file(record_path, record, error);
    if (status == HEARTH_OK && file_lstat(target).kind != FILE_ABSENT)
        status = file_rename(target, replaced, error);
    if (status == HEARTH_OK && (status = file_rename(staged, target, error)) != HEARTH_OK)
        file_rename(replaced, target, NULL);
    free(target);
    free(replaced);
    free(record_path);
    free(staged);
    return status;
}

void model_folder_close(model_folder *folder) {
    if (!folder->path)
        return;
    file_remove(folder->work, NULL);
    uv_fs_t request;
    uv_fs_rmdir(NULL, &request, folder->path, NULL); /* only goes when it is empty */
    uv_fs_req_cleanup(&request);
    file_close(folder->lock);
    free(folder->files);
    free(folder->work);
    free(folder->path);
    free(folder->name);
    *folder = (model_folder){0};
}

/* Out of the list first, so that a crash leaves no half of a model in it. */
static hearth_status remove_artifacts(const model_folder *folder, const model_list *list, hearth_error *error) {
    hearth_status status = HEARTH_OK;
    for (size_t i = 0; i < list->count && status == HEARTH_OK; i++) {
        char *from = artifact_folder(folder->name, list->items[i].format, list->items[i].weights);
        char *to = path_join(folder->work, path_name(from));
        status = file_rename(from, to, error);
        free(to);
        free(from);
    }
    return status;
}

static hearth_status remove_matching(const model_folder *folder, const model_spec *spec, model_list *removed,
                                     hearth_error *error) {
    bool whole_name = !spec->format && !spec->weights[0];
    hearth_status status = installed_find(spec, removed, error);
    if (status != HEARTH_OK && !whole_name)
        return status;
    string_list entries = {0};
    TRY(folder_list(folder->path, &entries, error));
    bool has_more_than_work = entries.count > 1;
    string_list_free(&entries);
    if (whole_name ? !has_more_than_work : removed->count == 0)
        return HEARTH_NOT_FOUND;
    TRY(remove_artifacts(folder, removed, error));
    return whole_name ? file_remove(folder->path, error) : HEARTH_OK;
}

hearth_status models_remove(const char *wanted, model_list *removed, hearth_error *error) {
    *removed = (model_list){0};
    model_spec spec;
    hearth_status status = HEARTH_NOT_FOUND;
    if (spec_parse(wanted, &spec) && name_is_plain(spec.name)) {
        char *name = name_lowered(spec.name);
        model_folder folder;
        status = model_folder_open(name, &folder, error);
        if (status == HEARTH_OK)
            status = remove_matching(&folder, &spec, removed, error);
        model_folder_close(&folder);
        free(name);
    }
    if (status == HEARTH_NOT_FOUND)
        return FAIL(error, status, "no installed model is called \"%s\"; `hearth model list` shows the names", wanted);
    return status;
}
