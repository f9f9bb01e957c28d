/* Recent commits: the words of each subject, and the files that it changed. They tell search which files are worked
 * on, and what people call them. No part of them is shown to a model. */
#include "base/path.h"
#include "workspace/index/index.h"

/* A commit that changes more files than this says little about any of them. */
enum { MOST_COMMITS = 2000, MOST_NAMES = 24, DEEPEST = 64 };

typedef struct changed_names {
    buffer names;
    size_t count;
} changed_names;

static git_tree *subtree(git_repository *repository, const git_tree_entry *entry) {
    git_tree *tree = NULL;
    if (entry && git_tree_entry_type(entry) == GIT_OBJECT_TREE)
        git_tree_lookup(&tree, repository, git_tree_entry_id(entry));
    return tree;
}

/* Unlike libgit2's own diff, this does not enter a folder that is the same on both sides. */
static void compare_trees(git_repository *repository, const git_tree *old, const git_tree *new, const char *folder,
                          int depth, changed_names *changed) {
    for (size_t i = 0; new && i < git_tree_entrycount(new) && changed->count <= MOST_NAMES && depth < DEEPEST; i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(new, i);
        const git_tree_entry *before = old ? git_tree_entry_byindex(old, i) : NULL;
        if (old && (!before || !text_equals(git_tree_entry_name(before), git_tree_entry_name(entry))))
            before = git_tree_entry_byname(old, git_tree_entry_name(entry));
        if (before && git_oid_equal(git_tree_entry_id(before), git_tree_entry_id(entry)))
            continue;
        char *name = path_join(folder, git_tree_entry_name(entry));
        git_tree *new_below = subtree(repository, entry);
        git_tree *old_below = subtree(repository, before);
        if (new_below) {
            compare_trees(repository, old_below, new_below, name, depth + 1, changed);
        } else {
            buffer_append(&changed->names, name, strlen(name) + 1);
            changed->count++;
        }
        git_tree_free(old_below);
        git_tree_free(new_below);
        free(name);
    }
}

static hearth_status study_commit(workspace_index *index, const git_oid *id, hearth_error *error) {
    git_commit *commit = NULL;
    changed_names changed = {0};
    const char *subject = NULL;
    if (git_commit_lookup(&commit, index->repository, id) == 0 && git_commit_parentcount(commit) == 1) {
        git_tree *old = repository_tree(index->repository, git_commit_parent_id(commit, 0));
        git_tree *new = repository_tree(index->repository, id);
        if (old)
            compare_trees(index->repository, old, new, "", 0, &changed);
        git_tree_free(new);
        git_tree_free(old);
        subject = git_commit_summary(commit);
    }
    hearth_status status =
        database_run(index->database, error, "INSERT OR REPLACE INTO commits VALUES (?, ?, ?)", "btb", id->id,
                     sizeof id->id, subject, changed.names.data, changed.count > MOST_NAMES ? 0 : changed.names.size);
    buffer_free(&changed.names);
    git_commit_free(commit);
    return status;
}

static bool load_commit(workspace_index *index, sqlite3_stmt *row, const git_oid *id, hearth_status *status,
                        hearth_error *error) {
    database_rebind(row, "b", id->id, sizeof id->id);
    bool found = database_row(row, status, error);
    size_t size = found ? (size_t)sqlite3_column_bytes(row, 1) : 0;
    if (size > 0) {
        const char *subject = database_text(row, 0);
        past_commit commit = {.subject = terms_count(subject, strlen(subject), "", 0),
                              .names = xmemdup(sqlite3_column_blob(row, 1), size)};
        for (size_t i = 0; i < size; i++)
            commit.name_count += commit.names[i] == '\0';
        LIST_PUSH(&index->commits, commit);
    }
    sqlite3_reset(row);
    return found;
}

static hearth_status load_commits(workspace_index *index, git_revwalk *walk, hearth_error *error) {
    sqlite3_stmt *row = NULL;
    hearth_status status =
        database_prepare(index->database, &row, error, "SELECT subject, names FROM commits WHERE id = ?", "");
    git_oid id;
    for (size_t i = 0; status == HEARTH_OK && i < MOST_COMMITS && git_revwalk_next(&id, walk) == 0; i++)
        if (!load_commit(index, row, &id, &status, error) && status == HEARTH_OK &&
            (status = study_commit(index, &id, error)) == HEARTH_OK)
            load_commit(index, row, &id, &status, error);
    sqlite3_finalize(row);
    return status;
}

void index_forget_history(workspace_index *index) {
    for (size_t i = 0; i < index->commits.count; i++) {
        free(index->commits.items[i].subject.items);
        free(index->commits.items[i].names);
    }
    index->commits.count = 0;
}

hearth_status index_read_history(workspace_index *index, hearth_error *error) {
    index_forget_history(index);
    git_revwalk *walk = NULL;
    hearth_status status = HEARTH_OK;
    if (!git_oid_is_zero(&index->head) && git_revwalk_new(&walk, index->repository) == 0 &&
        git_revwalk_push(walk, &index->head) == 0 && (status = database_begin(index->database, error)) == HEARTH_OK)
        status = database_end(index->database, load_commits(index, walk, error), error);
    git_revwalk_free(walk);
    return status;
}
