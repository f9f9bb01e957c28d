#include "store/index.h"

#include "base/path.h"

#define SPAN_FOLDER "state/spans"
#define INDEX_FILE "state/index.db"

static const char *const migrations[] = {
    "CREATE TABLE identity(digest BLOB PRIMARY KEY, parts TEXT NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE span(id INTEGER PRIMARY KEY AUTOINCREMENT, identity BLOB NOT NULL, parent INTEGER NOT NULL,"
    "  start INTEGER NOT NULL, first_token INTEGER NOT NULL, key BLOB NOT NULL, bytes INTEGER NOT NULL,"
    "  meaning INTEGER NOT NULL, used_ms INTEGER NOT NULL);"
    "CREATE INDEX span_children ON span(parent, start);"
    "CREATE TABLE span_tokens(span INTEGER PRIMARY KEY REFERENCES span ON DELETE CASCADE, tokens BLOB NOT NULL);"
    "CREATE TABLE span_owner(span INTEGER NOT NULL REFERENCES span ON DELETE CASCADE, owner TEXT NOT NULL,"
    "  PRIMARY KEY(span, owner)) WITHOUT ROWID",
    NULL,
};

hearth_status index_open(span_index *index, hearth_error *error) {
    index_close(index);
    TRY(home_folder(HOME_CACHE, SPAN_FOLDER, &index->folder, error));
    char *path = home_path(HOME_CACHE, INDEX_FILE);
    hearth_status status = database_open(path, &(database_schema){migrations, true}, &index->database, error);
    free(path);
    /* The journal stays small, and a removed span's tokens do not linger in free pages. */
    if (status == HEARTH_OK)
        sqlite3_exec(index->database,
                     "PRAGMA secure_delete = ON; PRAGMA wal_autocheckpoint = 64; PRAGMA journal_size_limit = 262144",
                     NULL, NULL, NULL);
    else
        index_close(index);
    return status;
}

bool index_is_open(const span_index *index) {
    int moved = 0;
    if (index->database)
        sqlite3_file_control(index->database, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return index->database && !moved;
}

void index_close(span_index *index) {
    database_close(index->database);
    free(index->folder);
    *index = (span_index){0};
}

hearth_status index_discard(span_index *index, hearth_error *error) {
    index_close(index);
    char *path = home_path(HOME_CACHE, INDEX_FILE);
    hearth_status status = database_discard(path, error);
    free(path);
    return status;
}

char *span_path(digest key, size_t from) {
    char *name = xformat(SPAN_FOLDER "/%s-%zu.kv", digest_text(key).text, from);
    char *path = home_path(HOME_CACHE, name);
    free(name);
    return path;
}

digest span_key(const store_options *options, const hearth_token *tokens, size_t to) {
    return digest_chain(options->identity, tokens, to * sizeof *tokens);
}

size_t span_usable(const store_options *options, size_t shared, size_t to) {
    if (shared >= to)
        return to;
    return options->divisible ? shared - shared % options->grid : 0;
}
