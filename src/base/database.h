/* SQLite with Hearth's errors. A connection belongs to one thread at a time. */
#pragma once

#include "base/error.h"

#include <sqlite3.h>

typedef struct database_schema {
    /* Step i takes the database from version i to i + 1; the list ends with NULL. Never edit a released step. */
    const char *const *migrations;
    /* A cache is not flushed to disk at each commit, and is started afresh when damaged or from a later release.
     * User data is flushed, and is never replaced. */
    bool is_cache;
} database_schema;

/* Opens or makes the file, for this user alone, with foreign keys on. */
hearth_status database_open(const char *path, const database_schema *schema, sqlite3 **database, hearth_error *error);
void database_close(sqlite3 *database);
/* Removes a closed database with its journal: for a cache whose damage showed only after opening. */
hearth_status database_discard(const char *path, hearth_error *error);
/* Describes the connection's last failure. */
hearth_status database_failure(sqlite3 *database, hearth_error *error);

/* `types` has a letter for each parameter: 'i' int64_t, 'd' double, 't' a C string or NULL, 's' text as a pointer and a
 * size_t, 'b' a blob likewise. Text and blobs are not copied. Finalize the statement when done. */
hearth_status database_prepare(sqlite3 *database, sqlite3_stmt **statement, hearth_error *error, const char *sql,
                               const char *types, ...);
/* Resets a prepared statement and gives it other parameters. */
void database_rebind(sqlite3_stmt *statement, const char *types, ...);
/* Steps to the next row. At the end, or after setting *status to a failure, it returns false. It does nothing
 * unless *status is HEARTH_OK. */
bool database_row(sqlite3_stmt *statement, hearth_status *status, hearth_error *error);
/* Runs one statement to its end. */
hearth_status database_run(sqlite3 *database, hearth_error *error, const char *sql, const char *types, ...);
/* The first column of the first row; `value` is left alone when there is no row. */
hearth_status database_integer(sqlite3 *database, int64_t *value, hearth_error *error, const char *sql,
                               const char *types, ...);
/* "" for NULL. */
const char *database_text(sqlite3_stmt *statement, int column);

/* Takes the write lock at once. */
hearth_status database_begin(sqlite3 *database, hearth_error *error);
/* Commits if `status` is HEARTH_OK, else rolls back. Returns the outcome. */
hearth_status database_end(sqlite3 *database, hearth_status status, hearth_error *error);
