/* Walks the workspace. A folder is listed, and the ignore rules are asked, only when it or the rules changed. */
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "workspace/ignores.h"
#include "workspace/index/index.h"

enum { DEEPEST = 128, ENTRIES_PER_REPORT = 1024 };

typedef struct scanner {
    workspace_index *index;
    workspace_ignores *ignores;
    size_t inner_repositories; /* around the present folder */
    buffer path;
    int64_t now_ns;
    index_watcher watcher;
    size_t entries_made;
    bool is_cancelled;
} scanner;

static uint64_t stamp_of(const file_info *info) { return file_stamp(info).low | 1; }

/* 0 for what changed so lately that a second change might leave the same times. */
static uint64_t settled_stamp(const scanner *scan, const file_info *info) {
    const int64_t second = 1000000000;
    int64_t tick = info->changed_ns % second ? second / 20 : 2 * second;
    return llabs(scan->now_ns - info->changed_ns) < tick ? 0 : stamp_of(info);
}

static uint64_t with_rule_file(const scanner *scan, uint64_t rules, const char *path) {
    file_info info = file_stat(path);
    uint64_t stamp = settled_stamp(scan, &info);
    const uint64_t both[] = {rules, stamp ? stamp : uv_hrtime()};
    return digest_of(both, sizeof both).low;
}

static const char *path_of(scanner *scan, const char *name, const char *suffix) {
    buffer_resize(&scan->path, 0);
    buffer_puts(&scan->path, scan->index->root);
    if (*name)
        buffer_putc(&scan->path, '/');
    buffer_puts(&scan->path, name);
    buffer_puts(&scan->path, suffix);
    return scan->path.data;
}

void index_entry_free(index_entry *entry) {
    if (!entry)
        return;
    for (size_t i = 0; i < entry->children.count; i++)
        index_entry_free(entry->children.items[i]);
    git_repository_free(entry->repository);
    free(entry->children.items);
    free(entry->terms.items);
    free(entry->path_terms.items);
    free(entry->name);
    free(entry);
}

static index_entry *entry_make(scanner *scan, const index_entry *folder, const char *part) {
    index_entry *entry = xcalloc(1, sizeof *entry);
    entry->name = path_join(folder->name, part);
    entry->part = entry->name + strlen(entry->name) - strlen(part);
    entry->is_folder = file_lstat(path_of(scan, entry->name, "")).kind == FILE_FOLDER;
    entry->by_name = ignores_judge(scan->ignores, entry->name, entry->is_folder);
    if (++scan->entries_made % ENTRIES_PER_REPORT == 0 && scan->watcher.progress)
        scan->is_cancelled = !scan->watcher.progress(scan->entries_made, 0, scan->watcher.context);
    return entry;
}

/* Keeps the entries that are still there, with all that is known of them. */
static void list_again(scanner *scan, index_entry *folder, bool rules_changed) {
    string_list parts = {0};
    folder->by_content =
        folder_list(path_of(scan, folder->name, ""), &parts, NULL) ? EXCLUDED_UNREADABLE : EXCLUDED_NOT;
    entry_list old = folder->children;
    folder->children = (entry_list){0};
    size_t next = 0;
    for (size_t i = 0; i < parts.count && !scan->is_cancelled; i++) {
        while (next < old.count && strcmp(old.items[next]->part, parts.items[i]) < 0)
            index_entry_free(old.items[next++]);
        if (is_version_control(parts.items[i]))
            continue;
        index_entry *entry =
            next < old.count && text_equals(old.items[next]->part, parts.items[i]) ? old.items[next++] : NULL;
        if (entry && entry->is_folder != (file_lstat(path_of(scan, entry->name, "")).kind == FILE_FOLDER)) {
            index_entry_free(entry);
            entry = NULL;
        }
        if (entry && rules_changed)
            entry->by_name = ignores_judge(scan->ignores, entry->name, entry->is_folder);
        LIST_PUSH(&folder->children, entry ? entry : entry_make(scan, folder, parts.items[i]));
    }
    while (next < old.count)
        index_entry_free(old.items[next++]);
    free(old.items);
    string_list_free(&parts);
}

static void visit_file(scanner *scan, index_entry *file, const file_info *info) {
    if (info->kind == FILE_REGULAR && info->size <= SOURCE_LIMIT) {
        file->seen_stamp = settled_stamp(scan, info);
        file->is_in_other_repository = scan->inner_repositories > 0;
        LIST_PUSH(&scan->index->files, file);
        return;
    }
    file->stamp = 0;
    file->by_content = info->kind == FILE_LINK      ? EXCLUDED_LINK
                       : info->kind == FILE_REGULAR ? EXCLUDED_LARGE
                                                    : EXCLUDED_UNREADABLE;
    LIST_PUSH(&scan->index->left_out, file);
}

/* Opens the repository in the folder `name` again if it appeared, was replaced or has other settings. */
static hearth_status follow_repository(scanner *scan, const char *name, git_repository **repository, uint64_t *stamp,
                                       hearth_error *error) {
    file_info config = file_stat(path_of(scan, name, "/.git/config"));
    uint64_t now = stamp_of(&config) + file_lstat(path_of(scan, name, "/.git")).inode;
    if (*repository && now == *stamp)
        return HEARTH_OK;
    git_repository_free(*repository);
    *stamp = now;
    return repository_open(path_of(scan, name, ""), repository, error);
}

static uint64_t with_rules_of(const scanner *scan, uint64_t rules, git_repository *repository) {
    string_list paths = {0};
    repository_rule_files(repository, &paths);
    for (size_t i = 0; i < paths.count; i++)
        rules = with_rule_file(scan, rules, paths.items[i]);
    string_list_free(&paths);
    return rules;
}

static void visit_folder(scanner *scan, index_entry *folder, const file_info *info, uint64_t rules, int depth);

/* A repository inside the workspace has exclude files of its own, which the outer one knows nothing of. */
static void enter_folder(scanner *scan, index_entry *folder, const file_info *info, uint64_t rules, int depth) {
    bool may_have_repository = folder->repository || folder->stamp != stamp_of(info);
    if (!may_have_repository || file_lstat(path_of(scan, folder->name, "/.git")).kind == FILE_ABSENT) {
        git_repository_free(folder->repository);
        folder->repository = NULL;
        visit_folder(scan, folder, info, rules, depth);
    } else if (follow_repository(scan, folder->name, &folder->repository, &folder->repository_stamp, NULL) ==
               HEARTH_OK) {
        scan->inner_repositories++;
        visit_folder(scan, folder, info, with_rules_of(scan, rules + folder->repository_stamp, folder->repository),
                     depth);
        scan->inner_repositories--;
    } else {
        folder->by_content = EXCLUDED_UNREADABLE;
        folder->stamp = 0;
        LIST_PUSH(&scan->index->left_out, folder);
    }
}

static void visit_folder(scanner *scan, index_entry *folder, const file_info *info, uint64_t rules, int depth) {
    const char *rule_file = path_of(scan, folder->name, "/.gitignore");
    if (file_lstat(rule_file).kind != FILE_ABSENT)
        rules = with_rule_file(scan, rules, rule_file);
    uint64_t stamp = settled_stamp(scan, info);
    if (info->kind != FILE_FOLDER || depth > DEEPEST) {
        folder->by_content = EXCLUDED_UNREADABLE;
        stamp = 0;
    } else if (!stamp || stamp != folder->stamp || rules != folder->rules_stamp) {
        list_again(scan, folder, rules != folder->rules_stamp);
        folder->rules_stamp = rules;
    }
    folder->stamp = stamp;
    if (folder->by_content) {
        LIST_PUSH(&scan->index->left_out, folder);
        return;
    }
    for (size_t i = 0; i < folder->children.count && scan->index->files.count <= INDEX_MAX_FILES && !scan->is_cancelled;
         i++) {
        index_entry *entry = folder->children.items[i];
        if (entry->by_name) {
            LIST_PUSH(&scan->index->left_out, entry);
            continue;
        }
        file_info found = file_lstat(path_of(scan, entry->name, ""));
        if (entry->is_folder)
            enter_folder(scan, entry, &found, rules, depth + 1);
        else
            visit_file(scan, entry, &found);
    }
}

hearth_status index_scan(workspace_index *index, index_watcher watcher, hearth_error *error) {
    /* It holds /proc and /sys, where reading a file may never end. */
    if (text_equals(index->root, "/"))
        return FAIL(error, HEARTH_INVALID, "/ cannot be a workspace; go to a project's folder");
    scanner scan = {.index = index, .now_ns = clock_unix_ms() * 1000000, .watcher = watcher};
    index->files.count = index->left_out.count = 0;
    file_info info = file_lstat(index->root);
    hearth_status status = follow_repository(&scan, "", &index->repository, &index->repository_stamp, error);
    if (status == HEARTH_OK) {
        scan.ignores = workspace_ignores_open(index->root);
        visit_folder(&scan, index->top, &info, with_rules_of(&scan, index->repository_stamp, index->repository), 0);
        workspace_ignores_close(scan.ignores);
    }
    buffer_free(&scan.path);
    TRY(status);
    if (scan.is_cancelled)
        return FAIL(error, HEARTH_CANCELLED, "cancelled while indexing");
    if (index->top->by_content)
        return FAIL(error, HEARTH_IO, "cannot read the folder %s", index->root);
    if (index->files.count > INDEX_MAX_FILES)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, index->files.count, INDEX_MAX_FILES,
                           "%s holds more than %d files; work in a smaller folder, or list some in .gitignore",
                           index->root, INDEX_MAX_FILES);
    return HEARTH_OK;
}
