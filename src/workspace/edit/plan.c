#include "workspace/edit/edit.h"

#include "base/file.h"
#include "base/text.h"
#include "workspace/edit/lines.h"
#include "workspace/edit/patch.h"
#include "workspace/names.h"
#include "workspace/workspace.h"

enum { OWNER_WRITES = 0200, NS_PER_MS = 1000000 };

static void change_free(file_change *change) {
    free(change->name);
    buffer_free(&change->before);
    buffer_free(&change->after);
}

void edit_changes_free(edit_changes *changes) {
    for (size_t i = 0; i < changes->count; i++)
        change_free(&changes->items[i]);
    free(changes->items);
    *changes = (edit_changes){0};
}

/* For a block that names no file that exists: the one file shown that it can mean. */
static hearth_status complete_name(const patch_block *block, const json_t *shown, const char **name,
                                   hearth_error *error) {
    *name = NULL;
    for (size_t i = 0; i < json_array_size(shown); i++) {
        const char *path = json_text_at(json_array_get(shown, i), "path", NULL);
        if (!path || text_equals(path, *name) || (block->name && !name_ends_with(path, block->name)))
            continue;
        if (*name)
            return FAIL(error, HEARTH_INVALID, "a block needs its file's whole path: %s or %s?", *name, path);
        *name = path;
    }
    if (!*name)
        return FAIL(error, HEARTH_NOT_FOUND, "there is no file %s", block->name ? block->name : "named for a block");
    return HEARTH_OK;
}

static hearth_status load(const char *path, int64_t asked_ms, file_change *change, hearth_error *error) {
    file_info info = file_lstat(path);
    change->is_new = info.kind == FILE_ABSENT;
    if (change->is_new)
        return HEARTH_OK;
    TRY(file_read(path, EDIT_FILE_LIMIT, &change->before, error));
    buffer_append(&change->after, buffer_text(&change->before), change->before.size);
    if (!(info.mode & OWNER_WRITES))
        return FAIL(error, HEARTH_DENIED, "%s is read-only", change->name);
    if (file_lstat(path).changed_ns / NS_PER_MS > asked_ms)
        return FAIL(error, HEARTH_MISMATCH, "%s changed while the model worked; ask again", change->name);
    return HEARTH_OK;
}

static file_change *find_change(const edit_changes *changes, const char *name) {
    for (size_t i = 0; i < changes->count; i++)
        if (text_equals(changes->items[i].name, name))
            return &changes->items[i];
    return NULL;
}

static hearth_status locate(const char *root, const edit_proposal *proposal, const patch_block *block,
                            const edit_changes *changes, char **path, hearth_error *error) {
    if (block->name) {
        TRY(workspace_safe_path(root, block->name, path, error));
        if (block->search.size == 0 || file_lstat(*path).kind != FILE_ABSENT ||
            find_change(changes, name_inside(root, *path)))
            return HEARTH_OK;
        free(*path);
        *path = NULL;
    }
    const char *name = NULL;
    TRY(complete_name(block, proposal->shown, &name, error));
    return workspace_safe_path(root, name, path, error);
}

static hearth_status plan_block(const char *root, const edit_proposal *proposal, const patch_block *block,
                                edit_changes *changes, hearth_error *error) {
    char *path = NULL;
    TRY(locate(root, proposal, block, changes, &path, error));
    hearth_status status = HEARTH_OK;
    file_change *change = find_change(changes, name_inside(root, path));
    if (!change) {
        LIST_PUSH(changes, (file_change){.name = xstrdup(name_inside(root, path))});
        change = &changes->items[changes->count - 1];
        status = load(path, proposal->asked_ms, change, error);
    }
    free(path);
    TRY(status);
    status = patch_apply(block, &change->after, error);
    if (status != HEARTH_OK)
        error_prefix(error, "%s", change->name);
    return status;
}

static void drop_unchanged(edit_changes *changes) {
    size_t kept = 0;
    for (size_t i = 0; i < changes->count; i++) {
        file_change *change = &changes->items[i];
        if (!change->is_new && buffer_equals(&change->before, &change->after))
            change_free(change);
        else
            changes->items[kept++] = *change;
    }
    changes->count = kept;
}

hearth_status edit_plan(const char *root, const edit_proposal *proposal, edit_changes *changes, hearth_error *error) {
    *changes = (edit_changes){0};
    patch blocks;
    hearth_status status = patch_parse(proposal->answer, proposal->answer_size, &blocks, error);
    for (size_t i = 0; i < blocks.count && status == HEARTH_OK; i++)
        if (!patch_repeats(&blocks, i))
            status = plan_block(root, proposal, &blocks.items[i], changes, error);
    patch_free(&blocks);
    TRY(status);
    drop_unchanged(changes);
    return changes->count ? HEARTH_OK : FAIL(error, HEARTH_INVALID, "the REPLACE lines change nothing");
}
