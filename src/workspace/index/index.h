/* A workspace's files and what is known of each, kept in memory and in a cache keyed by content. Nothing is trusted
 * from one question to the next: index_bring_up looks at every file's metadata. */
#pragma once

#include "base/database.h"
#include "workspace/index/roles.h"
#include "workspace/index/terms.h"
#include "workspace/repository.h"
#include "workspace/workspace.h"

#define INDEX_MAX_FILES 250000

typedef enum git_state { GIT_UNKNOWN, GIT_COMMITTED, GIT_MODIFIED, GIT_UNTRACKED } git_state;

typedef struct index_entry index_entry;
typedef LIST(index_entry *) entry_list;

/* A file or a folder. */
struct index_entry {
    char *name;
    const char *part; /* the last, inside `name` */
    bool is_folder;
    exclusion by_name, by_content;
    uint64_t stamp; /* of its metadata when it was last read; 0 reads it again */

    entry_list children; /* sorted by part */
    uint64_t rules_stamp;
    git_repository *repository; /* if the folder is a submodule, work tree or clone of its own */
    uint64_t repository_stamp;

    uint64_t seen_stamp;
    size_t number; /* its place in the index's files */
    digest version, content_key;
    uint64_t outline; /* a digest of its symbols' names */
    uint32_t symbol_count, subject;
    term_vector terms, path_terms;
    file_role role;
    git_state git;
    bool is_in_other_repository;
};

typedef struct past_commit {
    term_vector subject;
    char *names; /* the files that it changed, each followed by a NUL */
    size_t name_count;
} past_commit;

typedef struct workspace_index {
    char *root;
    sqlite3 *database;
    git_repository *repository;
    uint64_t repository_stamp;
    index_entry *top;
    entry_list files;    /* those that may be shown, in path order */
    entry_list left_out; /* files and folders */
    git_oid head;
    LIST(past_commit) commits; /* newest first */
} workspace_index;

typedef struct index_watcher {
    index_progress_fn progress; /* may be NULL */
    void *context;
} index_watcher;

void index_release(workspace_index *index);

/* Opens *index if it is NULL, and brings it up to date. After a failure it is closed and NULL. */
hearth_status index_bring_up(const char *root, workspace_index **index, index_watcher watcher, hearth_error *error);

/* The entry of that name or, if a folder above it is left out, that folder's. NULL if there is none. */
index_entry *index_find(const workspace_index *index, const char *name);
static inline exclusion entry_exclusion(const index_entry *entry) {
    return entry->by_name ? entry->by_name : entry->by_content;
}
/* The same for one of `files` only. */
index_entry *index_find_file(const workspace_index *index, const char *name);
/* The file's table, for symbols_next. Free it. */
NEVER_NULL char *index_symbols(const workspace_index *index, const index_entry *file);

/* The steps of a refresh. scan lists files whose names pass the rules, and sets their seen_stamp. */
hearth_status index_scan(workspace_index *index, index_watcher watcher, hearth_error *error);
hearth_status index_read_files(workspace_index *index, const entry_list *files, index_watcher watcher,
                               hearth_error *error);
hearth_status index_read_history(workspace_index *index, hearth_error *error);
void index_forget_history(workspace_index *index);
void index_entry_free(index_entry *entry);
