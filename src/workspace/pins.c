#include "base/file.h"
#include "workspace/names.h"
#include "workspace/record.h"
#include "workspace/source.h"
#include "workspace/workspace.h"

typedef struct pin_request {
    const char *const *paths;
    bool force;
} pin_request;

/* The root is pinned as ".". */
static const char *pin_name(const char *name) { return *name ? name : "."; }

hearth_status workspace_pins(const char *root, string_list *names, hearth_error *error) {
    json_t *record = NULL;
    TRY(record_load(root, &record, error));
    const json_t *pins = json_object_get(record, "pins");
    for (size_t i = 0; i < json_array_size(pins); i++)
        LIST_PUSH(names, xstrdup(json_string_value(json_array_get(pins, i))));
    json_decref(record);
    return HEARTH_OK;
}

static bool is_ignored_folder(const char *root, const char *name) {
    workspace_ignores *ignores = workspace_ignores_open(root);
    bool is_ignored = workspace_ignored(ignores, name, true);
    workspace_ignores_close(ignores);
    return is_ignored;
}

static hearth_status check_pinnable(const char *root, const char *name, const char *path, bool force,
                                    hearth_error *error) {
    bool is_folder = file_stat(path).kind == FILE_FOLDER;
    exclusion reason = exclusion_of_path(name, is_folder);
    if (is_in_version_control(name))
        return FAIL(error, HEARTH_DENIED, "cannot pin %s: it belongs to version control", path);
    if (reason == EXCLUDED_SECRET && (!force || is_folder))
        return FAIL(error, HEARTH_DENIED, "%s is named like a secret; --force pins such a file all the same", path);
    if (reason != EXCLUDED_ODD_NAME) {
        if (is_folder && is_ignored_folder(root, name))
            return FAIL(error, HEARTH_DENIED, "cannot pin %s: the folder is ignored; pin its files by name", path);
        source file = {0};
        reason = is_folder ? EXCLUDED_NOT : source_read(root, name, SOURCE_PINNED_LIMIT, false, &file);
        source_free(&file);
    }
    if (reason == EXCLUDED_LARGE)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, file_stat(path).size, SOURCE_PINNED_LIMIT,
                           "cannot pin %s: it has %s, and the limit is %s", path, size_text(file_stat(path).size).text,
                           size_text(SOURCE_PINNED_LIMIT).text);
    return reason ? FAIL(error, HEARTH_INVALID, "cannot pin %s: %s", path, exclusion_text(reason)) : HEARTH_OK;
}

static hearth_status add_pins(json_t *record, const char *root, const void *context, hearth_error *error) {
    const pin_request *request = context;
    json_t *pins = json_object_get(record, "pins");
    for (const char *const *path = request->paths; *path; path++) {
        char *name = NULL;
        TRY(name_of_path(root, *path, &name, error));
        hearth_status status = check_pinnable(root, name, *path, request->force, error);
        if (status == HEARTH_OK && !pins_have(pins, pin_name(name)))
            json_array_append_new(pins, json_string(pin_name(name)));
        free(name);
        TRY(status);
    }
    return HEARTH_OK;
}

hearth_status workspace_pin(const char *root, const char *const *paths, bool force, hearth_error *error) {
    return record_update(root, add_pins, &(pin_request){paths, force}, error);
}

/* A pinned file, and folders above it, may be gone. NULL for a path outside the root. */
static char *name_of_former_path(const char *root, const char *path) {
    char *existing = xstrdup(path);
    char *gone = xstrdup("");
    char *name = NULL;
    while (name_of_path(root, existing, &name, NULL) != HEARTH_OK && !text_equals(existing, ".") &&
           *path_name(existing)) {
        char *longer = path_join(path_name(existing), gone);
        char *parent = path_parent(existing);
        free(gone);
        free(existing);
        gone = longer;
        existing = parent;
    }
    char *whole = name ? path_join(name, gone) : NULL;
    free(name);
    free(gone);
    free(existing);
    return whole;
}

static size_t remove_within(json_t *pins, const char *name) {
    size_t before = json_array_size(pins);
    for (size_t i = before; name && i-- > 0;)
        if (name_inside(name, json_string_value(json_array_get(pins, i))))
            json_array_remove(pins, i);
    return before - json_array_size(pins);
}

static hearth_status remove_pins(json_t *record, const char *root, const void *context, hearth_error *error) {
    json_t *pins = json_object_get(record, "pins");
    for (const char *const *path = context; *path; path++) {
        char *name = name_of_former_path(root, *path);
        size_t removed = remove_within(pins, name);
        free(name);
        if (removed == 0)
            return FAIL(error, HEARTH_NOT_FOUND, "%s is not pinned; `hearth pin` lists what is", *path);
    }
    return HEARTH_OK;
}

hearth_status workspace_unpin(const char *root, const char *const *paths, hearth_error *error) {
    return record_update(root, remove_pins, paths, error);
}
