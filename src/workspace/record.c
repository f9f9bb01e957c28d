#include "workspace/record.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/os.h"
#include "workspace/workspace.h"

enum { RECORD_VERSION = 1 };

char *record_folder(home_kind kind, const char *root) {
    char *name = xformat("workspaces/%s", digest_text(digest_of(root, strlen(root))).text);
    char *folder = home_path(kind, name);
    free(name);
    return folder;
}

static char *record_path(const char *root, const char *name) {
    char *folder = record_folder(HOME_DATA, root);
    char *path = path_join(folder, name);
    free(folder);
    return path;
}

hearth_status workspace_data_folder(const char *root, char **folder, hearth_error *error) {
    *folder = record_folder(HOME_DATA, root);
    hearth_status status = folder_make(*folder, error);
    if (status != HEARTH_OK) {
        free(*folder);
        *folder = NULL;
    }
    return status;
}

static hearth_status check_record(const json_t *record, const char *path, hearth_error *error) {
    if (json_integer_at(record, "version", 0) > RECORD_VERSION)
        return FAIL(error, HEARTH_MISMATCH, "%s was written by a later Hearth; upgrade to use it", path);
    const json_t *pins = json_object_get(record, "pins");
    bool is_sound = json_is_array(pins);
    for (size_t i = 0; i < json_array_size(pins); i++)
        is_sound = is_sound && json_is_string(json_array_get(pins, i));
    return is_sound ? HEARTH_OK : FAIL(error, HEARTH_CORRUPT, "%s has no list of pins; repair or remove it", path);
}

hearth_status record_load(const char *root, json_t **record, hearth_error *error) {
    char *path = record_path(root, "workspace.json");
    *record = NULL;
    hearth_status status = json_read_file(path, 16 * MIB, record, error);
    if (status == HEARTH_NOT_FOUND) {
        *record = json_pack("{s:i, s:o, s:[]}", "version", RECORD_VERSION, "root", json_from_text(root), "pins");
        status = HEARTH_OK;
    } else if (status == HEARTH_OK && (status = check_record(*record, path, error)) != HEARTH_OK) {
        json_decref(*record);
        *record = NULL;
    }
    free(path);
    return status;
}

hearth_status record_update(const char *root, record_change_fn change, const void *context, hearth_error *error) {
    char *folder = NULL;
    TRY(workspace_data_folder(root, &folder, error));
    char *lock_path = path_join(folder, "workspace.lock");
    char *path = path_join(folder, "workspace.json");
    uv_file lock = -1;
    hearth_status status = os_lock(lock_path, true, &lock, error);
    if (status == HEARTH_OK) {
        json_t *record = NULL;
        status = record_load(root, &record, error);
        if (status == HEARTH_OK)
            status = change(record, root, context, error);
        if (status == HEARTH_OK)
            status = json_write_file(path, record, error);
        json_decref(record);
        file_close(lock);
    }
    free(path);
    free(lock_path);
    free(folder);
    return status;
}

static bool is_root(const char *folder) {
    char *dot_git = path_join(folder, ".git");
    char *record = record_path(folder, "workspace.json");
    bool found = file_lstat(dot_git).kind != FILE_ABSENT || file_stat(record).kind != FILE_ABSENT;
    free(record);
    free(dot_git);
    return found;
}

hearth_status workspace_find_root(const char *folder, char **root, hearth_error *error) {
    TRY(path_resolve(folder, root, error));
    char *candidate = xstrdup(*root);
    while (!is_root(candidate)) {
        char *parent = path_parent(candidate);
        bool is_top = text_equals(parent, candidate);
        free(candidate);
        candidate = parent;
        if (is_top) {
            free(candidate);
            return HEARTH_OK;
        }
    }
    free(*root);
    *root = candidate;
    return HEARTH_OK;
}

bool pins_have(const json_t *pins, const char *name) {
    for (size_t i = 0; i < json_array_size(pins); i++)
        if (text_equals(json_string_value(json_array_get(pins, i)), name))
            return true;
    return false;
}
