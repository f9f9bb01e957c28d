#include "workspace/names.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/workspace.h"

const char *name_inside(const char *folder, const char *path) {
    if (!text_starts_with(path, folder))
        return NULL;
    const char *rest = path + strlen(folder);
    if (!*folder || !*rest || text_ends_with(folder, "/"))
        return rest;
    return *rest == '/' ? rest + 1 : NULL;
}

bool name_ends_with(const char *path, const char *ending) {
    return text_ends_with(path, ending) &&
           (strlen(path) == strlen(ending) || path[strlen(path) - strlen(ending) - 1] == '/');
}

static string_list parts_of(const char *name) {
    string_list parts = {0};
    for (const char *at = name; *at; at += strspn(at, "/")) {
        size_t size = strcspn(at, "/");
        if (size > 0 && !(size == 1 && *at == '.'))
            LIST_PUSH(&parts, xmemdup(at, size));
        at += size;
    }
    return parts;
}

exclusion exclusion_of_path(const char *name, bool is_folder) {
    string_list parts = parts_of(name);
    exclusion result = EXCLUDED_NOT;
    /* A pin may override "ignored", so that must not hide a graver reason. */
    for (size_t i = 0; i < parts.count && result <= EXCLUDED_IGNORED; i++) {
        exclusion found = exclusion_of_name(parts.items[i], is_folder || i + 1 < parts.count);
        result = MAX(result, found);
    }
    string_list_free(&parts);
    return result <= EXCLUDED_IGNORED && !is_folder && is_secret_data(name) ? EXCLUDED_SECRET : result;
}

bool is_in_version_control(const char *name) {
    string_list parts = parts_of(name);
    bool found = false;
    for (size_t i = 0; i < parts.count; i++)
        found = found || is_version_control(parts.items[i]);
    string_list_free(&parts);
    return found;
}

hearth_status name_of_path(const char *root, const char *path, char **name, hearth_error *error) {
    char *resolved = NULL;
    TRY(path_resolve(path, &resolved, error));
    *name = xstrdup(name_inside(root, resolved));
    free(resolved);
    return *name ? HEARTH_OK : FAIL(error, HEARTH_DENIED, "%s is outside the workspace %s", path, root);
}

/* What is wrong with going down `parts` from *path, which is left at their end; NULL for nothing. */
static const char *descend(char **path, const string_list *parts) {
    for (size_t i = 0; i < parts->count; i++) {
        if (text_equals(parts->items[i], ".."))
            return "may lead outside the workspace";
        char *below = path_join(*path, parts->items[i]);
        free(*path);
        *path = below;
        if (file_lstat(below).kind == FILE_LINK)
            return "passes through a link";
    }
    return parts->count ? NULL : "names no file";
}

hearth_status workspace_safe_path(const char *root, const char *name, char **path, hearth_error *error) {
    *path = NULL;
    if (path_is_absolute(name))
        return FAIL(error, HEARTH_DENIED, "%s is not a path inside the workspace", name);
    if (is_in_version_control(name))
        return FAIL(error, HEARTH_DENIED, "%s belongs to version control (.git)", name);
    exclusion reason = exclusion_of_path(name, false);
    if (reason > EXCLUDED_IGNORED)
        return FAIL(error, HEARTH_DENIED, "%s is refused: %s", name, exclusion_text(reason));
    string_list parts = parts_of(name);
    char *found = xstrdup(root);
    const char *fault = descend(&found, &parts);
    string_list_free(&parts);
    if (fault) {
        free(found);
        return FAIL(error, HEARTH_DENIED, "\"%s\" %s", name, fault);
    }
    *path = found;
    return HEARTH_OK;
}
