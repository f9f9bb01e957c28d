#include "workspace/repository.h"

#include "base/file.h"
#include "base/path.h"

#include <git2/sys/repository.h>
#include <uv.h>

static void start_library(void) {
    git_libgit2_init();
    /* The check guards against a stranger's hooks and settings, and none is ever run. */
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
    /* With these, some objects or HEAD cannot be read, which is borne anyway. The ignore rules still can. */
    static const char *extensions[] = {"partialclone", "refstorage", "relativeworktrees"};
    git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, extensions, COUNT_OF(extensions));
    git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
    git_libgit2_opts(GIT_OPT_SET_CACHE_MAX_SIZE, (ssize_t)(8 * MIB));
    git_libgit2_opts(GIT_OPT_SET_MWINDOW_SIZE, (size_t)(8 * MIB));
    git_libgit2_opts(GIT_OPT_SET_MWINDOW_MAPPED_LIMIT, (size_t)(32 * MIB));
}

static void need_library(void) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, start_library);
}

hearth_status repository_open(const char *root, git_repository **repository, hearth_error *error) {
    need_library();
    *repository = NULL;
    char *dot_git = path_join(root, ".git");
    int result = git_repository_open_ext(repository, dot_git, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL);
    if (result < 0)
        result = git_repository_new(repository);
    free(dot_git);
    /* Whatever core.worktree says. */
    if (result == 0 && git_repository_set_workdir(*repository, root, 0) == 0)
        return HEARTH_OK;
    error_set(error, HEARTH_IO, 0, 0, "cannot read %s: %s", root, git_error_last()->message);
    git_repository_free(*repository);
    *repository = NULL;
    return HEARTH_IO;
}

void repository_rule_files(git_repository *repository, string_list *paths) {
    const char *root = git_repository_workdir(repository);
    git_config *config = NULL;
    git_buf path = GIT_BUF_INIT;
    if (git_repository_config(&config, repository) == 0 && git_config_get_path(&path, config, "core.excludesfile") == 0)
        LIST_PUSH(paths, path_join(path_is_absolute(path.ptr) ? "" : root, path.ptr));
    else if (git_libgit2_opts(GIT_OPT_GET_SEARCH_PATH, GIT_CONFIG_LEVEL_XDG, &path) == 0 && path.size > 0)
        LIST_PUSH(paths, path_join(path.ptr, "ignore"));
    git_buf_dispose(&path);
    git_config_free(config);
    /* The exclude file still counts in a repository that libgit2 cannot open, such as one with SHA-256 ids. */
    const char *common = git_repository_commondir(repository);
    LIST_PUSH(paths, common ? path_join(common, "info/exclude") : path_join(root, ".git/info/exclude"));
}

bool repository_is_sparse(git_repository *repository) {
    git_config *config = NULL;
    int is_sparse = 0;
    if (git_repository_config(&config, repository) == 0)
        git_config_get_bool(&is_sparse, config, "core.sparseCheckout");
    git_config_free(config);
    return is_sparse;
}

git_oid repository_head(git_repository *repository) {
    git_oid head;
    if (!git_repository_path(repository) || git_reference_name_to_id(&head, repository, "HEAD") < 0)
        return (git_oid){0};
    return head;
}

git_tree *repository_tree(git_repository *repository, const git_oid *commit) {
    git_commit *found = NULL;
    git_tree *tree = NULL;
    if (!git_oid_is_zero(commit) && git_commit_lookup(&found, repository, commit) == 0)
        git_commit_tree(&tree, found);
    git_commit_free(found);
    return tree;
}

digest repository_id_version(const git_oid *id) {
    digest version;
    memcpy(&version, id->id, sizeof version);
    return version;
}

digest repository_blob_version(const char *text, size_t size) {
    need_library();
    git_oid id;
    /* libgit2 refuses to hash a crafted SHA-1 collision. */
    return git_odb_hash(&id, text, size, GIT_OBJECT_BLOB) == 0 ? repository_id_version(&id) : digest_of(text, size);
}

static bool is_small_file(git_repository *repository, const git_tree_entry *entry) {
    git_filemode_t mode = git_tree_entry_filemode(entry);
    git_odb *objects = NULL;
    size_t size = 0;
    git_object_t type = GIT_OBJECT_INVALID;
    bool found = (mode == GIT_FILEMODE_BLOB || mode == GIT_FILEMODE_BLOB_EXECUTABLE) &&
                 git_repository_odb(&objects, repository) == 0 &&
                 git_odb_read_header(&size, &type, objects, git_tree_entry_id(entry)) == 0;
    git_odb_free(objects);
    return found && size <= SOURCE_LIMIT;
}

bool repository_read(git_repository *repository, const git_tree *tree, const char *name, source *out) {
    *out = (source){0};
    git_tree_entry *entry = NULL;
    git_blob *blob = NULL;
    bool found =
        tree && git_tree_entry_bypath(&entry, tree, name) == 0 && is_small_file(repository, entry) &&
        git_blob_lookup(&blob, repository, git_tree_entry_id(entry)) == 0 &&
        source_from_bytes(git_blob_rawcontent(blob), (size_t)git_blob_rawsize(blob), false, out) == EXCLUDED_NOT;
    git_blob_free(blob);
    git_tree_entry_free(entry);
    return found;
}
