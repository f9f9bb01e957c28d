/* Both versions of every file are saved before one is touched. An edit is `settled` only while all of its files are
 * meant to be in their new version; whoever finds one that is not takes it back. So a failure, a crash and an undo all
 * end the same way. */
#include "workspace/edit/edit.h"

#include "base/database.h"
#include "base/file.h"
#include "base/os.h"
#include "base/path.h"
#include "workspace/edit/files.h"
#include "workspace/workspace.h"

static const char *const migrations[] = {
    "CREATE TABLE edit(id INTEGER PRIMARY KEY, settled INTEGER NOT NULL);"
    "CREATE TABLE file(edit INTEGER NOT NULL REFERENCES edit ON DELETE CASCADE, name TEXT NOT NULL,"
    "  is_new INTEGER NOT NULL, new_folders INTEGER NOT NULL, before BLOB NOT NULL, after BLOB NOT NULL)",
    NULL,
};

typedef struct journal {
    const char *root;
    uv_file lock;
    sqlite3 *database;
    bool recovered;
} journal;

static buffer blob_at(sqlite3_stmt *row, int column) {
    buffer content = {0};
    const void *data = sqlite3_column_blob(row, column);
    if (data)
        buffer_append(&content, data, (size_t)sqlite3_column_bytes(row, column));
    return content;
}

static hearth_status load_changes(const journal *log, int64_t id, edit_changes *changes, hearth_error *error) {
    sqlite3_stmt *rows = NULL;
    hearth_status status =
        database_prepare(log->database, &rows, error,
                         "SELECT name, is_new, before, after FROM file WHERE edit = ? ORDER BY rowid", "i", id);
    while (database_row(rows, &status, error))
        LIST_PUSH(changes, (file_change){.name = xstrdup(database_text(rows, 0)),
                                         .is_new = sqlite3_column_int(rows, 1),
                                         .before = blob_at(rows, 2),
                                         .after = blob_at(rows, 3)});
    sqlite3_finalize(rows);
    return status;
}

static hearth_status take_back(const journal *log, int64_t id, const edit_changes *changes, hearth_error *error) {
    TRY(changes_switch(log->root, changes, VERSION_BEFORE, error));
    for (size_t i = 0; i < changes->count; i++) {
        int64_t folders = 0;
        TRY(database_integer(log->database, &folders, error, "SELECT new_folders FROM file WHERE edit = ? AND name = ?",
                             "it", id, changes->items[i].name));
        change_remove_folders(log->root, &changes->items[i], folders);
    }
    return database_run(log->database, error, "DELETE FROM edit WHERE id = ?", "i", id);
}

static hearth_status recover(journal *log, hearth_error *error) {
    int64_t id = 0;
    TRY(database_integer(log->database, &id, error, "SELECT id FROM edit WHERE NOT settled", ""));
    if (id == 0)
        return HEARTH_OK;
    edit_changes changes = {0};
    hearth_status status = load_changes(log, id, &changes, error);
    if (status == HEARTH_OK)
        status = take_back(log, id, &changes, error);
    if (status != HEARTH_OK)
        error_prefix(error, "cannot take back an unfinished edit");
    log->recovered = status == HEARTH_OK;
    edit_changes_free(&changes);
    return status;
}

/* Close it even after a failure. */
static hearth_status journal_open(const char *root, journal *log, hearth_error *error) {
    *log = (journal){.root = root, .lock = -1};
    char *folder = NULL;
    TRY(workspace_data_folder(root, &folder, error));
    char *lock_path = path_join(folder, "editing.lock");
    char *path = path_join(folder, "edits.db");
    uv_file lock = -1;
    hearth_status status = os_lock(lock_path, true, &lock, error);
    if (status == HEARTH_OK) {
        log->lock = lock;
        status = database_open(path, &(database_schema){.migrations = migrations}, &log->database, error);
    }
    free(path);
    free(lock_path);
    free(folder);
    TRY(status);
    return recover(log, error);
}

static hearth_status journal_close(journal *log, hearth_status status) {
    database_close(log->database);
    if (log->lock >= 0)
        file_close(log->lock);
    return status;
}

static hearth_status record(const journal *log, const edit_changes *changes, int64_t *id, hearth_error *error) {
    TRY(database_integer(log->database, id, error, "INSERT INTO edit(settled) VALUES (0) RETURNING id", ""));
    TRY(database_run(log->database, error, "DELETE FROM edit WHERE id <= ?", "i", *id - EDIT_UNDO_DEPTH));
    for (size_t i = 0; i < changes->count; i++) {
        const file_change *change = &changes->items[i];
        TRY(database_run(log->database, error, "INSERT INTO file VALUES (?, ?, ?, ?, ?, ?)", "itiibb", *id,
                         change->name, (int64_t)change->is_new, change_missing_folders(log->root, change),
                         change->before.data, change->before.size, change->after.data, change->after.size));
    }
    return HEARTH_OK;
}

static hearth_status settle(const journal *log, int64_t id, bool settled, hearth_error *error) {
    return database_run(log->database, error, "UPDATE edit SET settled = ? WHERE id = ?", "ii", (int64_t)settled, id);
}

/* An undo also accepts a file that the user has already put back. */
static hearth_status check_unchanged(const char *root, const edit_changes *changes, bool undoing, hearth_error *error) {
    for (size_t i = 0; i < changes->count; i++) {
        file_version version = VERSION_OTHER;
        TRY(change_version(root, &changes->items[i], &version, error));
        if (undoing ? version == VERSION_OTHER : version != VERSION_BEFORE)
            return FAIL(error, HEARTH_MISMATCH, "%s has changed since the edit was %s, so no file was touched",
                        changes->items[i].name, undoing ? "applied" : "proposed");
    }
    return HEARTH_OK;
}

static hearth_status apply(const journal *log, const edit_changes *changes, hearth_error *error) {
    int64_t id = 0;
    TRY(check_unchanged(log->root, changes, false, error));
    TRY(database_begin(log->database, error));
    TRY(database_end(log->database, record(log, changes, &id, error), error));
    hearth_status status = changes_switch(log->root, changes, VERSION_AFTER, error);
    if (status == HEARTH_OK)
        status = settle(log, id, true, error);
    if (status != HEARTH_OK)
        error_prefix(error, take_back(log, id, changes, NULL) == HEARTH_OK
                                ? "no file was changed"
                                : "the edit is unfinished, and hearth edit --undo will take it back");
    return status;
}

hearth_status edit_apply(const char *root, const edit_changes *changes, hearth_error *error) {
    journal log;
    hearth_status status = journal_open(root, &log, error);
    return journal_close(&log, status == HEARTH_OK ? apply(&log, changes, error) : status);
}

static hearth_status undo(const journal *log, edit_changes *undone, hearth_error *error) {
    int64_t id = 0;
    TRY(database_integer(log->database, &id, error, "SELECT id FROM edit ORDER BY id DESC", ""));
    if (id == 0)
        return FAIL(error, HEARTH_NOT_FOUND, "there is no edit to undo in %s", log->root);
    TRY(load_changes(log, id, undone, error));
    TRY(check_unchanged(log->root, undone, true, error));
    TRY(settle(log, id, false, error));
    return take_back(log, id, undone, error);
}

hearth_status edit_undo(const char *root, edit_changes *undone, hearth_error *error) {
    journal log;
    *undone = (edit_changes){0};
    hearth_status status = journal_open(root, &log, error);
    return journal_close(&log, status == HEARTH_OK ? undo(&log, undone, error) : status);
}

hearth_status edit_recover(const char *root, bool *recovered, hearth_error *error) {
    journal log;
    hearth_status status = journal_open(root, &log, error);
    *recovered = log.recovered;
    return journal_close(&log, status);
}
