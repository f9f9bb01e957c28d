#include "cli/conversations.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/os.h"
#include "base/path.h"
#include "base/text.h"

#include <inttypes.h>

static const char *const migrations[] = {
    "CREATE TABLE conversation(id INTEGER PRIMARY KEY AUTOINCREMENT, root TEXT NOT NULL, target TEXT NOT NULL,"
    "  owner TEXT NOT NULL DEFAULT ('conversation-' || lower(hex(randomblob(12)))), parent INTEGER,"
    "  created_ms INTEGER NOT NULL, updated_ms INTEGER NOT NULL);"
    "CREATE TABLE turn(conversation INTEGER NOT NULL REFERENCES conversation ON DELETE CASCADE,"
    "  number INTEGER NOT NULL, complete INTEGER NOT NULL DEFAULT 0, question TEXT NOT NULL, answered TEXT,"
    "  PRIMARY KEY (conversation, number))",
    NULL,
};

#define SELECT_CONVERSATIONS                                                                                           \
    "SELECT json_object('id', id, 'root', root, 'target', json(target), 'owner', owner, 'parent', parent,"             \
    " 'created_ms', created_ms, 'updated_ms', updated_ms,"                                                             \
    " 'title', (SELECT substr(question, 1, 60) FROM turn WHERE conversation = id AND number = 1),"                     \
    " 'turn_count', (SELECT count(*) FROM turn WHERE conversation = id)) FROM conversation "
#define LAST_NUMBER "(SELECT coalesce(max(number), 0) FROM turn WHERE conversation = ?1)"

hearth_status conversations_open(sqlite3 **store, hearth_error *error) {
    char *folder = NULL;
    TRY(home_folder(HOME_DATA, "conversations", &folder, error));
    char *path = path_join(folder, "conversations.db");
    hearth_status status = database_open(path, &(database_schema){.migrations = migrations}, store, error);
    free(path);
    free(folder);
    TRY(status);
    return database_run(*store, error, "PRAGMA secure_delete = ON", "");
}

/* Collects a statement's rows, each one column of JSON, and finalizes it. */
static hearth_status collect(sqlite3_stmt *rows, json_t **list, hearth_error *error) {
    hearth_status status = HEARTH_OK;
    *list = json_array();
    while (database_row(rows, &status, error)) {
        json_t *value = NULL;
        const char *text = database_text(rows, 0);
        status = json_parse(text, strlen(text), "a saved conversation", &value, error);
        json_array_append_new(*list, value);
    }
    sqlite3_finalize(rows);
    if (status != HEARTH_OK) {
        json_decref(*list);
        *list = NULL;
    }
    return status;
}

static hearth_status collect_of(sqlite3 *store, int64_t id, const char *sql, json_t **list, hearth_error *error) {
    sqlite3_stmt *rows = NULL;
    TRY(database_prepare(store, &rows, error, sql, "i", id));
    return collect(rows, list, error);
}

hearth_status conversations_list(sqlite3 *store, const char *root, json_t **list, hearth_error *error) {
    sqlite3_stmt *rows = NULL;
    TRY(database_prepare(store, &rows, error,
                         SELECT_CONVERSATIONS "WHERE ?1 IS NULL OR root = ?1 ORDER BY updated_ms DESC, id DESC", "t",
                         root));
    return collect(rows, list, error);
}

hearth_status conversation_get(sqlite3 *store, int64_t id, json_t **conversation, hearth_error *error) {
    json_t *found = NULL;
    TRY(collect_of(store, id, SELECT_CONVERSATIONS "WHERE id = ?", &found, error));
    *conversation = json_incref(json_array_get(found, 0));
    json_decref(found);
    if (!*conversation)
        return FAIL(error, HEARTH_NOT_FOUND, "there is no conversation %" PRId64 "; see hearth session list --all", id);
    return HEARTH_OK;
}

hearth_status conversation_create(sqlite3 *store, const char *root, const json_t *target, int64_t *id,
                                  hearth_error *error) {
    buffer text = {0};
    json_append_to(&text, target, JSON_COMPACT);
    hearth_status status = database_integer(
        store, id, error,
        "INSERT INTO conversation(root, target, created_ms, updated_ms) VALUES (?1, ?2, ?3, ?3) RETURNING id", "tti",
        root, buffer_text(&text), clock_unix_ms());
    buffer_free(&text);
    return status;
}

static char *lock_path(int64_t id) {
    char *name = xformat("conversations/%" PRId64 ".lock", id);
    char *path = home_path(HOME_DATA, name);
    free(name);
    return path;
}

hearth_status conversation_try_lock(int64_t id, uv_file *lock, hearth_error *error) {
    char *path = lock_path(id);
    hearth_status status = os_lock(path, false, lock, error);
    free(path);
    return status;
}

hearth_status conversation_turns(sqlite3 *store, int64_t id, json_t **turns, hearth_error *error) {
    return collect_of(store, id,
                      "SELECT json_object('number', number, 'question', question, 'answer', answered -> 'answer',"
                      " 'complete', json(iif(complete, 'true', 'false'))) FROM turn WHERE conversation = ?"
                      " ORDER BY number",
                      turns, error);
}

hearth_status conversation_history(sqlite3 *store, int64_t id, json_t **history, hearth_error *error) {
    return collect_of(store, id,
                      "SELECT answered FROM turn WHERE conversation = ? AND answered NOTNULL ORDER BY number", history,
                      error);
}

static hearth_status touch(sqlite3 *store, int64_t id, hearth_error *error) {
    return database_run(store, error, "UPDATE conversation SET updated_ms = ? WHERE id = ?", "ii", clock_unix_ms(), id);
}

static hearth_status insert_question(sqlite3 *store, int64_t id, const char *question, hearth_error *error) {
    TRY(database_run(store, error,
                     "DELETE FROM turn WHERE conversation = ?1 AND number = " LAST_NUMBER
                     " AND question = ?2 AND NOT complete",
                     "it", id, question));
    TRY(database_run(store, error,
                     "INSERT INTO turn(conversation, number, question) VALUES (?1, " LAST_NUMBER " + 1, ?2)", "it", id,
                     question));
    return touch(store, id, error);
}

hearth_status conversation_add_question(sqlite3 *store, int64_t id, const char *question, hearth_error *error) {
    TRY(database_begin(store, error));
    return database_end(store, insert_question(store, id, question, error), error);
}

hearth_status conversation_add_answer(sqlite3 *store, int64_t id, const json_t *turn, bool complete,
                                      hearth_error *error) {
    buffer text = {0};
    json_append_to(&text, turn, JSON_COMPACT);
    hearth_status status = database_run(
        store, error, "UPDATE turn SET answered = ?2, complete = ?3 WHERE conversation = ?1 AND number = " LAST_NUMBER,
        "iti", id, buffer_text(&text), (int64_t)complete);
    buffer_free(&text);
    return status;
}

static hearth_status copy_turns(sqlite3 *store, int64_t id, int64_t kept, int64_t *branch, hearth_error *error) {
    *branch = 0;
    TRY(database_integer(store, branch, error,
                         "INSERT INTO conversation(root, target, parent, created_ms, updated_ms)"
                         " SELECT root, target, id, ?2, ?2 FROM conversation WHERE id = ?1 RETURNING id",
                         "ii", id, clock_unix_ms()));
    if (*branch == 0)
        return FAIL(error, HEARTH_NOT_FOUND, "conversation %" PRId64 " has been removed", id);
    return database_run(store, error,
                        "INSERT INTO turn(conversation, number, complete, question, answered)"
                        " SELECT ?, number, complete, question, answered FROM turn"
                        " WHERE conversation = ? AND number <= ?",
                        "iii", *branch, id, kept);
}

hearth_status conversation_branch(sqlite3 *store, int64_t id, int64_t kept, int64_t *branch, hearth_error *error) {
    TRY(database_begin(store, error));
    return database_end(store, copy_turns(store, id, kept, branch, error), error);
}

/* The write-ahead log still holds the pages as they were. If this fails, the last connection to close does it. */
static void scrub(sqlite3 *store) { database_run(store, NULL, "PRAGMA wal_checkpoint(TRUNCATE)", ""); }

hearth_status conversation_rewind(sqlite3 *store, int64_t id, int64_t kept, hearth_error *error) {
    TRY(touch(store, id, error));
    TRY(database_run(store, error, "DELETE FROM turn WHERE conversation = ? AND number > ?", "ii", id, kept));
    scrub(store);
    return HEARTH_OK;
}

hearth_status conversation_remove(sqlite3 *store, int64_t id, hearth_error *error) {
    TRY(database_run(store, error, "DELETE FROM conversation WHERE id = ?", "i", id));
    scrub(store);
    char *path = lock_path(id);
    file_remove(path, NULL);
    free(path);
    return HEARTH_OK;
}
