#include "base/file.h"
#include "base/path.h"
#include "base/settings.h"
#include "models/installed.h"

#include <strings.h>

hearth_status models_list(model_list *list, hearth_error *error) { return installed_find(NULL, list, error); }

static char *stem_of(const char *path) {
    const char *name = path_name(path), *dot = strrchr(name, '.');
    bool has_suffix = dot && dot != name && strcasecmp(dot, ".gguf") == 0;
    return xmemdup(name, has_suffix ? (size_t)(dot - name) : strlen(name));
}

static uint64_t folder_bytes(const char *path) {
    string_list names = {0};
    uint64_t bytes = 0;
    folder_list(path, &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        char *file = path_join(path, names.items[i]);
        file_info info = file_stat(file);
        bytes += info.kind == FILE_REGULAR ? info.size : 0;
        free(file);
    }
    string_list_free(&names);
    return bytes;
}

/* A link to a file keeps its own name: Hugging Face's cache links each name to a file named by its hash. */
static hearth_status absolute_path(const char *path, bool is_folder, char **absolute, hearth_error *error) {
    if (is_folder)
        return path_resolve(path, absolute, error);
    char *parent = path_parent(path), *folder = NULL;
    hearth_status status = path_resolve(parent, &folder, error);
    if (status == HEARTH_OK)
        *absolute = path_join(folder, path_name(path));
    free(folder);
    free(parent);
    return status;
}

static hearth_status match_path(const char *path, model_list *matches, hearth_error *error) {
    file_info info = file_stat(path);
    char *absolute;
    TRY(absolute_path(path, info.kind == FILE_FOLDER, &absolute, error));
    model_artifact artifact = {
        .name = stem_of(absolute),
        .id = xstrdup(absolute),
        .path = absolute,
        .bytes = info.kind == FILE_FOLDER ? folder_bytes(absolute) : info.size,
        .modified_ms = info.modified_ns / 1000000,
    };
    LIST_PUSH(matches, artifact);
    return HEARTH_OK;
}

static bool names_file(const char *wanted, const char *path) {
    model_spec spec;
    char *stem = stem_of(path);
    bool same = text_equals(wanted, stem) ||
                (spec_parse(wanted, &spec) && !spec.format && !spec.weights[0] && strcasecmp(spec.name, stem) == 0);
    free(stem);
    return same && file_stat(path).kind != FILE_ABSENT;
}

static hearth_status match_named(const char *wanted, const char *setting, model_list *matches, hearth_error *error) {
    model_spec spec;
    bool is_name = spec_parse(wanted, &spec) && name_is_plain(spec.name);
    if (is_name)
        TRY(installed_find(&spec, matches, error));
    if (matches->count > 0)
        return HEARTH_OK;
    if (setting && names_file(wanted, setting))
        return match_path(setting, matches, error);
    if (file_stat(wanted).kind != FILE_ABSENT)
        return match_path(wanted, matches, error);
    if (!is_name || text_ends_with(wanted, ".gguf"))
        return FAIL(error, HEARTH_NOT_FOUND, "there is no model file or folder at %s; see `hearth model list`", wanted);
    return FAIL(
        error, HEARTH_NOT_FOUND,
        "the model \"%s\" is not installed; `hearth model list` shows what is, and `hearth model pull` gets one",
        wanted);
}

static hearth_status match_best(model_list *matches, hearth_error *error) {
    TRY(installed_find(NULL, matches, error));
    if (matches->count == 0)
        return FAIL(error, HEARTH_NOT_FOUND, "no model is installed; run `hearth model pull`, or give --model PATH");
    while (!text_equals(matches->items[matches->count - 1].name, matches->items[0].name))
        model_artifact_free(&matches->items[--matches->count]);
    return HEARTH_OK;
}

/* A relative path would let whatever folder the user stands in choose the model. */
static hearth_status match_setting(const char *setting, model_list *matches, hearth_error *error) {
    hearth_status status = match_named(setting, NULL, matches, error);
    if (status == HEARTH_OK && !matches->items[0].record && !path_is_absolute(setting))
        status = FAIL(error, HEARTH_INVALID, "\"%s\" must be an installed name or an absolute path", setting);
    if (status != HEARTH_OK)
        error_prefix(error, "the \"model\" setting");
    return status;
}

hearth_status models_match(const char *wanted, model_list *matches, hearth_error *error) {
    *matches = (model_list){0};
    json_t *settings;
    TRY(settings_load(&settings, error));
    const char *setting = json_text_at(settings, "model", NULL);
    hearth_status status = wanted    ? match_named(wanted, setting, matches, error)
                           : setting ? match_setting(setting, matches, error)
                                     : match_best(matches, error);
    json_decref(settings);
    if (status != HEARTH_OK)
        model_list_free(matches);
    return status;
}

hearth_status models_resolve(const char *wanted, model_artifact *artifact, hearth_error *error) {
    *artifact = (model_artifact){0};
    model_list matches;
    TRY(models_match(wanted, &matches, error));
    *artifact = matches.items[0];
    matches.items[0] = (model_artifact){0};
    model_list_free(&matches);
    return HEARTH_OK;
}

json_t *model_artifact_json(const model_artifact *artifact) {
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:I, s:I, s:O?}", "name", json_from_text(artifact->name), "id",
                     json_from_text(artifact->id), "path", json_from_text(artifact->path), "format",
                     json_from_text(artifact->format), "weights", json_from_text(artifact->weights), "bytes",
                     (json_int_t)artifact->bytes, "modified_ms", (json_int_t)artifact->modified_ms, "record",
                     artifact->record);
}

void model_artifact_free(model_artifact *artifact) {
    free(artifact->name);
    free(artifact->id);
    free(artifact->path);
    free(artifact->format);
    free(artifact->weights);
    json_decref(artifact->record);
    *artifact = (model_artifact){0};
}

void model_list_free(model_list *list) {
    for (size_t i = 0; i < list->count; i++)
        model_artifact_free(&list->items[i]);
    free(list->items);
    *list = (model_list){0};
}
