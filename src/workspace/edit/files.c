#include "workspace/edit/files.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/edit/lines.h"
#include "workspace/workspace.h"

#include <sys/stat.h>

static hearth_status version_at(const char *path, const file_change *change, file_version *version,
                                hearth_error *error) {
    buffer content = {0};
    hearth_status status = file_read(path, MAX(change->before.size, change->after.size), &content, error);
    *version = VERSION_OTHER;
    if (change->is_new ? status == HEARTH_NOT_FOUND : status == HEARTH_OK && buffer_equals(&content, &change->before))
        *version = VERSION_BEFORE;
    else if (status == HEARTH_OK && buffer_equals(&content, &change->after))
        *version = VERSION_AFTER;
    buffer_free(&content);
    bool is_answer = status == HEARTH_NOT_FOUND || status == HEARTH_TOO_LARGE || status == HEARTH_INVALID;
    return is_answer ? HEARTH_OK : status;
}

hearth_status change_version(const char *root, const file_change *change, file_version *version, hearth_error *error) {
    char *path = NULL;
    TRY(workspace_safe_path(root, change->name, &path, error));
    hearth_status status = version_at(path, change, version, error);
    free(path);
    return status;
}

static char *go_up(char *path) {
    char *parent = path_parent(path);
    free(path);
    return parent;
}

int64_t change_missing_folders(const char *root, const file_change *change) {
    int64_t count = 0;
    char *folder = go_up(path_join(root, change->name));
    for (; strlen(folder) > strlen(root) && file_lstat(folder).kind == FILE_ABSENT; folder = go_up(folder))
        count++;
    free(folder);
    return count;
}

void change_remove_folders(const char *root, const file_change *change, int64_t count) {
    char *folder = NULL;
    if (workspace_safe_path(root, change->name, &folder, NULL) != HEARTH_OK)
        return;
    for (; count > 0; count--) {
        uv_fs_t request;
        folder = go_up(folder);
        uv_fs_rmdir(NULL, &request, folder, NULL);
        uv_fs_req_cleanup(&request);
    }
    free(folder);
}

/* Unlike Hearth's own folders, these get the user's usual permissions. A failure shows when the file is written. */
static void make_folders_above(const char *path) {
    char *folder = path_parent(path);
    if (!text_equals(folder, path) && file_lstat(folder).kind == FILE_ABSENT) {
        uv_fs_t request;
        make_folders_above(folder);
        uv_fs_mkdir(NULL, &request, folder, 0777, NULL);
        uv_fs_req_cleanup(&request);
    }
    free(folder);
}

static unsigned usual_file_mode(void) {
    unsigned mask = umask(0);
    umask(mask);
    return 0666U & ~mask;
}

typedef struct file_step {
    char *path, *staged;
    enum { STEP_NONE, STEP_REPLACE, STEP_REMOVE } action;
} file_step;

static hearth_status stage(const file_step *step, const buffer *content, hearth_error *error) {
    uv_fs_t old;
    uv_fs_t request;
    int found = uv_fs_lstat(NULL, &old, step->path, NULL);
    uv_fs_req_cleanup(&old);
    if (found < 0 && found != UV_ENOENT)
        return FAIL_SYSTEM(error, found, "cannot write %s", step->path);
    make_folders_above(step->path);
    unsigned mode = found < 0 ? usual_file_mode() : (unsigned)(old.statbuf.st_mode & 07777);
    TRY(file_replace(step->staged, buffer_text(content), content->size, mode, error));
    if (found == 0) {
        /* Only root can give a file away, and only then would it have changed hands. This clears set-id bits. */
        uv_fs_chown(NULL, &request, step->staged, (uv_uid_t)old.statbuf.st_uid, (uv_gid_t)old.statbuf.st_gid, NULL);
        uv_fs_req_cleanup(&request);
        uv_fs_chmod(NULL, &request, step->staged, (int)mode, NULL);
        uv_fs_req_cleanup(&request);
    }
    return HEARTH_OK;
}

/* What an edit that was killed has left beside the file. */
static void sweep_beside(const char *path) {
    char *folder = path_parent(path);
    string_list names = {0};
    folder_list(folder, &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        char *stray = path_join(folder, names.items[i]);
        if (text_starts_with(names.items[i], FILE_TEMPORARY_MARK) && file_lstat(stray).kind == FILE_REGULAR)
            file_remove(stray, NULL);
        free(stray);
    }
    string_list_free(&names);
    free(folder);
}

static hearth_status prepare(const char *root, const file_change *change, size_t index, file_version wanted,
                             file_step *step, hearth_error *error) {
    file_version version = VERSION_OTHER;
    TRY(workspace_safe_path(root, change->name, &step->path, error));
    TRY(version_at(step->path, change, &version, error));
    if (wanted == VERSION_AFTER && version != VERSION_BEFORE)
        return FAIL(error, HEARTH_MISMATCH, "%s has changed since the edit was proposed", change->name);
    if (version == wanted || version == VERSION_OTHER)
        return HEARTH_OK;
    if (wanted == VERSION_BEFORE && change->is_new) {
        step->action = STEP_REMOVE;
        return HEARTH_OK;
    }
    char *folder = path_parent(step->path);
    step->staged = xformat("%s/" FILE_TEMPORARY_MARK "edit-%zu", folder, index);
    step->action = STEP_REPLACE;
    free(folder);
    return stage(step, wanted == VERSION_AFTER ? &change->after : &change->before, error);
}

hearth_status changes_switch(const char *root, const edit_changes *changes, file_version wanted, hearth_error *error) {
    file_step *steps = xcalloc(changes->count + 1, sizeof *steps);
    hearth_status status = HEARTH_OK;
    for (size_t i = 0; i < changes->count && status == HEARTH_OK; i++)
        status = prepare(root, &changes->items[i], i, wanted, &steps[i], error);
    for (size_t i = 0; i < changes->count && status == HEARTH_OK; i++) {
        if (steps[i].action == STEP_REPLACE)
            status = file_rename(steps[i].staged, steps[i].path, error);
        else if (steps[i].action == STEP_REMOVE)
            status = file_remove(steps[i].path, error);
    }
    for (size_t i = 0; i < changes->count; i++) {
        if (steps[i].path && wanted == VERSION_BEFORE)
            sweep_beside(steps[i].path);
        free(steps[i].path);
        free(steps[i].staged);
    }
    free(steps);
    return status;
}
