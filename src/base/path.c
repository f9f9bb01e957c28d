#include "base/path.h"

#include "base/file.h"
#include "base/os.h"
#include "base/text.h"

static bool is_separator(char byte) { return byte != '\0' && strchr(os_path_separators, byte); }

char *path_join(const char *folder, const char *name) {
    size_t size = strlen(folder);
    bool separated = size == 0 || *name == '\0' || is_separator(folder[size - 1]);
    return xformat("%s%s%s", folder, separated ? "" : "/", name);
}

const char *path_name(const char *path) {
    const char *name = path + strlen(path);
    while (name > path && !is_separator(name[-1]))
        name--;
    return name;
}

char *path_parent(const char *path) {
    size_t root = os_path_root_size(path);
    size_t size = strlen(path);
    while (size > root && is_separator(path[size - 1]))
        size--;
    while (size > root && !is_separator(path[size - 1]))
        size--;
    while (size > root && is_separator(path[size - 1]))
        size--;
    return size ? xmemdup(path, size) : xmemdup(".", 1);
}

bool path_is_absolute(const char *path) { return os_path_root_size(path) > 0; }

void path_use_slashes(char *path) {
    for (; (path = strpbrk(path, os_path_separators)); path++)
        *path = '/';
}

hearth_status path_resolve(const char *path, char **resolved, hearth_error *error) {
    uv_fs_t request;
    int result = uv_fs_realpath(NULL, &request, path, NULL);
    *resolved = result < 0 ? NULL : xstrdup(request.ptr);
    uv_fs_req_cleanup(&request);
    if (*resolved)
        path_use_slashes(*resolved);
    return *resolved ? HEARTH_OK : FAIL_SYSTEM(error, result, "cannot find %s", path);
}

static char *home_root(home_kind kind) {
    static const struct {
        const char *name, *variable, *usual;
    } homes[] = {
        [HOME_CONFIG] = {"config", "XDG_CONFIG_HOME", ".config"},
        [HOME_DATA] = {"data", "XDG_DATA_HOME", ".local/share"},
        [HOME_CACHE] = {"cache", "XDG_CACHE_HOME", ".cache"},
        [HOME_STATE] = {"state", "XDG_STATE_HOME", ".local/state"},
    };
    char folder[4096] = "";
    size_t size = sizeof folder;
    const char *own = getenv("HEARTH_HOME");
    if (own && path_is_absolute(own))
        return path_join(own, homes[kind].name);
    if (own && *own) {
        uv_cwd(folder, &size);
        return xformat("%s/%s/%s", folder, own, homes[kind].name);
    }
    const char *xdg = getenv(homes[kind].variable);
    if (xdg && path_is_absolute(xdg))
        return path_join(xdg, "hearth");
    uv_os_homedir(folder, &size);
    return xformat("%s/%s/hearth", folder, homes[kind].usual);
}

char *home_path(home_kind kind, const char *name) {
    char *root = home_root(kind);
    char *path = path_join(root, name);
    free(root);
    return path;
}

hearth_status home_folder(home_kind kind, const char *name, char **path, hearth_error *error) {
    char *folder = home_path(kind, name);
    hearth_status status = folder_make(folder, error);
    *path = status == HEARTH_OK ? folder : NULL;
    if (status != HEARTH_OK)
        free(folder);
    return status;
}

char *installed_path(const char *name) {
    char *binary = os_own_binary();
    char *folder = path_parent(binary);
    char *root = path_parent(folder);
    char *path = path_join(root, name);
    free(root);
    free(folder);
    free(binary);
    return path;
}

char *installed_program(const char *name) {
    char *stem = installed_path(name);
    char *path = xformat("%s%s", stem, os_program_suffix);
    free(stem);
    return path;
}
