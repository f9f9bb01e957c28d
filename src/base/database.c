#include "base/database.h"

#include "base/file.h"
#include "base/os.h"

#include <stdarg.h>

enum { BUSY_TIMEOUT_MS = 30000 };

static hearth_status status_of_code(int code) {
    switch (code) {
    case SQLITE_FULL:
        return HEARTH_DISK_FULL;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return HEARTH_CORRUPT;
    case SQLITE_BUSY:
        return HEARTH_BUSY;
    case SQLITE_NOMEM:
        return HEARTH_NO_MEMORY;
    case SQLITE_INTERRUPT:
        return HEARTH_CANCELLED;
    default:
        return HEARTH_IO;
    }
}

hearth_status database_failure(sqlite3 *database, hearth_error *error) {
    const char *path = sqlite3_db_filename(database, "main");
    int code = sqlite3_errcode(database);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && sqlite3_system_errno(database))
        return FAIL_SYSTEM(error, uv_translate_sys_error(sqlite3_system_errno(database)), "cannot use %s",
                           path ? path : "a database");
    return FAIL(error, status_of_code(code), "%s: %s", path ? path : "a database", sqlite3_errmsg(database));
}

static void bind_values(sqlite3_stmt *statement, const char *types, va_list values) {
    for (int index = 1; *types; types++, index++) {
        if (*types == 'i') {
            sqlite3_bind_int64(statement, index, va_arg(values, int64_t));
        } else if (*types == 'd') {
            sqlite3_bind_double(statement, index, va_arg(values, double));
        } else if (*types == 't') {
            sqlite3_bind_text(statement, index, va_arg(values, const char *), -1, SQLITE_STATIC);
        } else {
            const char *data = va_arg(values, const char *);
            size_t size = va_arg(values, size_t);
            if (*types == 's')
                sqlite3_bind_text64(statement, index, data ? data : "", size, SQLITE_STATIC, SQLITE_UTF8);
            else
                sqlite3_bind_blob64(statement, index, data ? data : "", size, SQLITE_STATIC);
        }
    }
}

static hearth_status prepare(sqlite3 *database, sqlite3_stmt **statement, hearth_error *error, const char *sql,
                             const char *types, va_list values) {
    if (sqlite3_prepare_v2(database, sql, -1, statement, NULL) != SQLITE_OK)
        return database_failure(database, error);
    bind_values(*statement, types, values);
    return HEARTH_OK;
}

hearth_status database_prepare(sqlite3 *database, sqlite3_stmt **statement, hearth_error *error, const char *sql,
                               const char *types, ...) {
    va_list values;
    va_start(values, types);
    hearth_status status = prepare(database, statement, error, sql, types, values);
    va_end(values);
    return status;
}

void database_rebind(sqlite3_stmt *statement, const char *types, ...) {
    sqlite3_reset(statement);
    va_list values;
    va_start(values, types);
    bind_values(statement, types, values);
    va_end(values);
}

bool database_row(sqlite3_stmt *statement, hearth_status *status, hearth_error *error) {
    if (*status != HEARTH_OK)
        return false;
    int code = sqlite3_step(statement);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        *status = database_failure(sqlite3_db_handle(statement), error);
    return code == SQLITE_ROW;
}

static hearth_status run(sqlite3 *database, int64_t *first, hearth_error *error, const char *sql, const char *types,
                         va_list values) {
    sqlite3_stmt *statement = NULL;
    hearth_status status = prepare(database, &statement, error, sql, types, values);
    for (; database_row(statement, &status, error); first = NULL)
        if (first)
            *first = sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    return status;
}

hearth_status database_run(sqlite3 *database, hearth_error *error, const char *sql, const char *types, ...) {
    va_list values;
    va_start(values, types);
    hearth_status status = run(database, NULL, error, sql, types, values);
    va_end(values);
    return status;
}

hearth_status database_integer(sqlite3 *database, int64_t *value, hearth_error *error, const char *sql,
                               const char *types, ...) {
    va_list values;
    va_start(values, types);
    hearth_status status = run(database, value, error, sql, types, values);
    va_end(values);
    return status;
}

const char *database_text(sqlite3_stmt *statement, int column) {
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text ? text : "";
}

static hearth_status run_script(sqlite3 *database, const char *sql, hearth_error *error) {
    return sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK ? HEARTH_OK : database_failure(database, error);
}

hearth_status database_begin(sqlite3 *database, hearth_error *error) {
    return run_script(database, "BEGIN IMMEDIATE", error);
}

hearth_status database_end(sqlite3 *database, hearth_status status, hearth_error *error) {
    if (status == HEARTH_OK)
        status = run_script(database, "COMMIT", error);
    if (status != HEARTH_OK)
        run_script(database, "ROLLBACK", NULL);
    return status;
}

static hearth_status migrate(sqlite3 *database, const char *const *migrations, hearth_error *error) {
    int64_t latest = 0;
    int64_t version = 0;
    while (migrations[latest])
        latest++;
    TRY(database_integer(database, &version, error, "PRAGMA user_version", ""));
    if (version < 0 || version > latest)
        return FAIL(error, HEARTH_MISMATCH, "%s was written by a later Hearth; upgrade to open it",
                    sqlite3_db_filename(database, "main"));
    for (; version < latest; version++) {
        TRY(database_begin(database, error));
        char *step = xformat("%s; PRAGMA user_version = %d", migrations[version], (int)version + 1);
        hearth_status status = run_script(database, step, error);
        free(step);
        TRY(database_end(database, status, error));
    }
    return HEARTH_OK;
}

static hearth_status connect_to(const char *path, const database_schema *schema, sqlite3 **database,
                                hearth_error *error) {
    /* SQLite would make the file readable by all, and gives its journals the file's own mode. */
    if (file_stat(path).kind == FILE_ABSENT)
        TRY(file_replace_parts(path, NULL, 0, FILE_PRIVATE, false, error));
    hearth_status status = HEARTH_OK;
    if (sqlite3_open_v2(path, database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        status = database_failure(*database, error);
    sqlite3_busy_timeout(*database, BUSY_TIMEOUT_MS);
    if (status == HEARTH_OK)
        status = run_script(*database, schema->is_cache ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = FULL",
                            error);
    if (status == HEARTH_OK)
        status = run_script(*database, "PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON", error);
    if (status == HEARTH_OK)
        status = migrate(*database, schema->migrations, error);
    if (status != HEARTH_OK) {
        database_close(*database);
        *database = NULL;
    }
    return status;
}

hearth_status database_discard(const char *path, hearth_error *error) {
    static const char *const suffixes[] = {"-wal", "-shm", ""};
    hearth_status status = HEARTH_OK;
    for (size_t i = 0; i < COUNT_OF(suffixes) && status == HEARTH_OK; i++) {
        char *file = xformat("%s%s", path, suffixes[i]);
        status = file_remove(file, error);
        free(file);
    }
    return status;
}

hearth_status database_open(const char *path, const database_schema *schema, sqlite3 **database, hearth_error *error) {
    /* One opener at a time: SQLite does not wait when two switch a new file to WAL. */
    char *lock_path = xformat("%s.lock", path);
    uv_file lock = -1;
    *database = NULL;
    hearth_status status = os_lock(lock_path, true, &lock, error);
    free(lock_path);
    TRY(status);
    status = connect_to(path, schema, database, error);
    if (schema->is_cache && (status == HEARTH_CORRUPT || status == HEARTH_MISMATCH) &&
        database_discard(path, error) == HEARTH_OK)
        status = connect_to(path, schema, database, error);
    file_close(lock);
    return status;
}

void database_close(sqlite3 *database) { sqlite3_close_v2(database); }
