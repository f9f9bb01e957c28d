#include "workspace/index/index.h"

#include "base/file.h"
#include "workspace/record.h"

/* Whenever terms, symbols or the rules on secrets change their output, add a step that empties the tables. */
static const char *const migrations[] = {
    "CREATE TABLE files (name TEXT PRIMARY KEY, stamp INTEGER, version BLOB, key BLOB, is_binary INTEGER) WITHOUT "
    "ROWID;"
    "CREATE TABLE contents (key BLOB PRIMARY KEY, words INTEGER, symbol_count INTEGER, outline INTEGER, symbols TEXT,"
    "  terms BLOB);"
    "CREATE TABLE commits (id BLOB PRIMARY KEY, subject TEXT, names BLOB) WITHOUT ROWID;"
    "CREATE TABLE speeds (identity TEXT PRIMARY KEY, tokens_per_second INTEGER);"
    "CREATE TABLE baselines (key TEXT PRIMARY KEY, setup TEXT, outline TEXT, used INTEGER, body TEXT)",
    "DELETE FROM files; DELETE FROM contents; DELETE FROM baselines", NULL};

enum { SPARE_CONTENTS = 2000 };

static hearth_status index_open(const char *root, workspace_index **index, hearth_error *error) {
    char *folder = record_folder(HOME_CACHE, root);
    char *path = path_join(folder, "index.db");
    sqlite3 *database = NULL;
    hearth_status status = folder_make(folder, error);
    if (status == HEARTH_OK)
        status = database_open(path, &(database_schema){migrations, .is_cache = true}, &database, error);
    free(path);
    free(folder);
    TRY(status);
    index_entry *top = xcalloc(1, sizeof *top);
    top->part = top->name = xstrdup("");
    top->is_folder = true;
    *index = xcalloc(1, sizeof **index);
    **index = (workspace_index){.root = xstrdup(root), .database = database, .top = top};
    return HEARTH_OK;
}

void index_release(workspace_index *index) {
    if (!index)
        return;
    index_forget_history(index);
    index_entry_free(index->top);
    git_repository_free(index->repository);
    database_close(index->database);
    free(index->commits.items);
    free(index->files.items);
    free(index->left_out.items);
    free(index->root);
    free(index);
}

/* Old content is kept for a return to another branch, until there is as much of it as of the present. */
static hearth_status prune(workspace_index *index, hearth_error *error) {
    int64_t contents = 0;
    TRY(database_integer(index->database, &contents, error, "SELECT count(*) FROM contents", ""));
    if ((size_t)contents <= 2 * index->files.count + SPARE_CONTENTS)
        return HEARTH_OK;
    TRY(database_begin(index->database, error));
    sqlite3_stmt *rows = NULL;
    hearth_status status = database_prepare(index->database, &rows, error, "SELECT name FROM files", "");
    while (database_row(rows, &status, error))
        if (!index_find_file(index, database_text(rows, 0)))
            status =
                database_run(index->database, error, "DELETE FROM files WHERE name = ?", "t", database_text(rows, 0));
    sqlite3_finalize(rows);
    if (status == HEARTH_OK)
        status =
            database_run(index->database, error, "DELETE FROM contents WHERE key NOT IN (SELECT key FROM files)", "");
    return database_end(index->database, status, error);
}

static void keep_usable_files(workspace_index *index) {
    size_t kept = 0;
    for (size_t i = 0; i < index->files.count; i++) {
        index_entry *file = index->files.items[i];
        if (file->by_content) {
            LIST_PUSH(&index->left_out, file);
            continue;
        }
        if (!file->path_terms.items) {
            file->path_terms =
                terms_count(file->name, strlen(file->name), file->part, strcspn(file->part + 1, ".") + 1);
            file->role = role_of(file->name);
            file->subject = subject_of(file->name);
        }
        file->number = kept;
        index->files.items[kept++] = file;
    }
    index->files.count = kept;
}

/* A folder of HEAD. libgit2 caches no large tree, and would parse it again for each of its files. */
typedef struct head_folder {
    char *prefix;   /* its name and a /, or "" */
    git_tree *tree; /* NULL if it is not committed */
} head_folder;

static const git_tree_entry *head_entry(git_repository *repository, git_tree *head, const index_entry *file,
                                        head_folder *last) {
    size_t size = (size_t)(file->part - file->name);
    if (size == 0)
        return git_tree_entry_byname(head, file->part);
    if (!last->prefix || strlen(last->prefix) != size || memcmp(last->prefix, file->name, size) != 0) {
        free(last->prefix);
        git_tree_free(last->tree);
        *last = (head_folder){xmemdup(file->name, size), NULL};
        git_tree_entry *entry = NULL;
        if (git_tree_entry_bypath(&entry, head, last->prefix) == 0)
            git_tree_lookup(&last->tree, repository, git_tree_entry_id(entry));
        git_tree_entry_free(entry);
    }
    return last->tree ? git_tree_entry_byname(last->tree, file->part) : NULL;
}

static git_state compare_with_head(workspace_index *index, git_tree *head, const index_entry *file, head_folder *last) {
    const git_tree_entry *entry = head_entry(index->repository, head, file, last);
    if (!entry)
        return GIT_UNTRACKED;
    bool is_same = digest_equals(repository_id_version(git_tree_entry_id(entry)), file->version);
    if (is_same)
        return GIT_COMMITTED;
    /* It may differ only in its line ends, or in a secret. */
    source old;
    is_same = repository_read(index->repository, head, file->name, &old) && digest_equals(old.version, file->version);
    source_free(&old);
    return is_same ? GIT_COMMITTED : GIT_MODIFIED;
}

static hearth_status follow_head(workspace_index *index, hearth_error *error) {
    git_oid head = repository_head(index->repository);
    bool moved = !git_oid_equal(&head, &index->head);
    git_tree *tree = repository_tree(index->repository, &head);
    head_folder last = {0};
    for (size_t i = 0; i < index->files.count; i++) {
        index_entry *file = index->files.items[i];
        if (!tree || file->is_in_other_repository)
            file->git = GIT_UNKNOWN;
        else if (moved || file->git == GIT_UNKNOWN)
            file->git = compare_with_head(index, tree, file, &last);
    }
    free(last.prefix);
    git_tree_free(last.tree);
    git_tree_free(tree);
    index->head = head;
    return moved ? index_read_history(index, error) : HEARTH_OK;
}

static hearth_status index_refresh(workspace_index *index, index_watcher watcher, hearth_error *error) {
    TRY(index_scan(index, watcher, error));
    entry_list changed = {0};
    for (size_t i = 0; i < index->files.count; i++) {
        index_entry *file = index->files.items[i];
        if (!file->stamp || file->stamp != file->seen_stamp)
            LIST_PUSH(&changed, file);
    }

    hearth_status status = changed.count ? index_read_files(index, &changed, watcher, error) : HEARTH_OK;
    free(changed.items);
    TRY(status);
    keep_usable_files(index);
    if (changed.count)
        TRY(prune(index, error));
    return follow_head(index, error);
}

static hearth_status open_and_refresh(const char *root, workspace_index **index, index_watcher watcher,
                                      hearth_error *error) {
    if (!*index)
        TRY(index_open(root, index, error));
    hearth_status status = index_refresh(*index, watcher, error);
    if (status == HEARTH_CORRUPT)
        file_remove(sqlite3_db_filename((*index)->database, "main"), NULL);
    if (status != HEARTH_OK) {
        index_release(*index);
        *index = NULL;
    }
    return status;
}

hearth_status index_bring_up(const char *root, workspace_index **index, index_watcher watcher, hearth_error *error) {
    hearth_status status = open_and_refresh(root, index, watcher, error);
    /* The damaged cache is gone now. */
    return status == HEARTH_CORRUPT ? open_and_refresh(root, index, watcher, error) : status;
}

char *index_symbols(const workspace_index *index, const index_entry *file) {
    sqlite3_stmt *row = NULL;
    hearth_status status = database_prepare(index->database, &row, NULL, "SELECT symbols FROM contents WHERE key = ?",
                                            "b", &file->content_key, sizeof(digest));
    const char *table = database_row(row, &status, NULL) ? database_text(row, 0) : "";
    char *copy = xmemdup(table, strlen(table));
    sqlite3_finalize(row);
    return copy;
}

index_entry *index_find(const workspace_index *index, const char *name) {
    index_entry *entry = index->top;
    while (*name && !entry_exclusion(entry)) {
        size_t size = strcspn(name, "/");
        const entry_list *children = &entry->children;
        entry = NULL;
        for (size_t low = 0, high = children->count; low < high && !entry;) {
            size_t middle = (low + high) / 2;
            const char *part = children->items[middle]->part;
            int order = strncmp(part, name, size);
            if (order == 0 && part[size] == '\0')
                entry = children->items[middle];
            else if (order < 0)
                low = middle + 1;
            else
                high = middle;
        }
        if (!entry)
            return NULL;
        name += size + (name[size] == '/');
    }
    return entry;
}

index_entry *index_find_file(const workspace_index *index, const char *name) {
    index_entry *entry = index_find(index, name);
    return entry && !entry->is_folder && !entry_exclusion(entry) ? entry : NULL;
}
