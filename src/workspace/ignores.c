#include "workspace/ignores.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/gitignore.h"
#include "workspace/names.h"

struct workspace_ignores {
    gitignore *rules;
    char *home;              /* the name of the user's home folder, if the workspace holds it */
    string_list own_folders; /* and those of Hearth's */
};

static char *name_of_home(const char *root) {
    char folder[4096];
    size_t size = sizeof folder;
    char *name = NULL;
    if (uv_os_homedir(folder, &size) == 0)
        name_of_path(root, folder, &name, NULL);
    return name;
}

workspace_ignores *workspace_ignores_open(const char *root) {
    workspace_ignores *ignores = xcalloc(1, sizeof *ignores);
    ignores->rules = gitignore_open(root);
    ignores->home = name_of_home(root);
    for (home_kind kind = HOME_CONFIG; kind <= HOME_STATE; kind++) {
        char *path = home_path(kind, "");
        char *name = NULL;
        if (name_of_path(root, path, &name, NULL) == HEARTH_OK)
            LIST_PUSH(&ignores->own_folders, name);
        free(path);
    }
    return ignores;
}

/* Programs keep their logins in the home folder's hidden entries, under more names than any list could hold. A
 * workspace that is itself inside one, such as ~/.config/nvim, is not affected. */
static bool is_hidden_in_home(const workspace_ignores *ignores, const char *name) {
    const char *rest = ignores->home ? name_inside(ignores->home, name) : NULL;
    return rest && *rest == '.';
}

static bool is_hearths(const workspace_ignores *ignores, const char *name) {
    for (size_t i = 0; i < ignores->own_folders.count; i++)
        if (text_equals(name, ignores->own_folders.items[i]))
            return true;
    return text_starts_with(path_name(name), FILE_TEMPORARY_MARK);
}

exclusion ignores_judge(workspace_ignores *ignores, const char *name, bool is_folder) {
    const char *slash = strrchr(name, '/');
    exclusion reason = exclusion_of_name(slash ? slash + 1 : name, is_folder);
    if (reason)
        return reason;
    if (!is_folder && is_secret_data(name))
        return EXCLUDED_SECRET;
    if (is_hidden_in_home(ignores, name))
        return EXCLUDED_IN_HOME;
    bool is_ignored = is_hearths(ignores, name) || gitignore_matches(ignores->rules, name, is_folder);
    return is_ignored ? EXCLUDED_IGNORED : EXCLUDED_NOT;
}

bool workspace_ignored(workspace_ignores *ignores, const char *name, bool is_folder) {
    return *name && (exclusion_of_path(name, is_folder) || ignores_judge(ignores, name, is_folder));
}

void workspace_ignores_close(workspace_ignores *ignores) {
    gitignore_close(ignores->rules);
    string_list_free(&ignores->own_folders);
    free(ignores->home);
    free(ignores);
}
