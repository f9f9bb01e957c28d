/* Adds spans to the disk, and decides which leave it. */
#include "base/clock.h"
#include "base/path.h"
#include "store/index.h"
#include "store/state_file.h"

#define HOUR_MS ((int64_t)3600 * 1000)
/* What a span costs beyond its file and tokens: its rows, and the last disk block. */
#define SPAN_OVERHEAD_BYTES (4 * KIB)

/* Spans leave in order of last use plus a head start for what they mean: none for logs, then 1 hour for diffs,
 * 8 for turns, 3 days for pins and 2 weeks for instructions. So nothing stays for ever once it is stale. */
#define EVICTION_ORDER                                                                                                 \
    "used_ms + 3600000 * CASE meaning WHEN 0 THEN 0 WHEN 1 THEN 1 WHEN 2 THEN 8 WHEN 3 THEN 72 ELSE 336 END"

static char *file_of_row(sqlite3_stmt *row) {
    digest key = {0};
    if (sqlite3_column_bytes(row, 0) == sizeof key)
        memcpy(&key, sqlite3_column_blob(row, 0), sizeof key);
    return span_path(key, (size_t)sqlite3_column_int64(row, 1));
}

/* Removes the spans that `roots` selects, and all that build on them. Its one parameter is `id` or else `owner`. */
static hearth_status remove_trees(span_index *index, const char *roots, int64_t id, const char *owner,
                                  hearth_error *error) {
    char *sql = xformat("WITH RECURSIVE doomed(id) AS (%s UNION SELECT span.id FROM span JOIN doomed"
                        " ON span.parent = doomed.id) DELETE FROM span WHERE id IN doomed RETURNING key, start",
                        roots);
    sqlite3_stmt *removed = NULL;
    hearth_status status = owner ? database_prepare(index->database, &removed, error, sql, "t", owner)
                                 : database_prepare(index->database, &removed, error, sql, "i", id);
    while (database_row(removed, &status, error)) {
        char *path = file_of_row(removed);
        status = file_remove(path, error);
        free(path);
    }
    sqlite3_finalize(removed);
    free(sql);
    return status;
}

hearth_status index_remove(span_index *index, int64_t id, hearth_error *error) {
    TRY(database_begin(index->database, error));
    return database_end(index->database, remove_trees(index, "SELECT ?", id, NULL, error), error);
}

/* Evicts leaves until `bytes` more fit. It spares `parent`, and whatever means more and was used within the hour. */
static hearth_status make_room(span_index *index, uint64_t budget, uint64_t bytes, int64_t parent,
                               hearth_meaning meaning, hearth_error *error) {
    for (;;) {
        int64_t used = 0;
        int64_t leaf = 0;
        TRY(database_integer(index->database, &used, error, "SELECT sum(bytes) FROM span", ""));
        if ((uint64_t)used + bytes <= budget)
            return HEARTH_OK;
        if (bytes <= budget)
            TRY(database_integer(index->database, &leaf, error,
                                 "SELECT id FROM span AS leaf WHERE id != ? AND (meaning <= ? OR used_ms < ?)"
                                 " AND NOT EXISTS (SELECT 1 FROM span WHERE parent = leaf.id)"
                                 " ORDER BY " EVICTION_ORDER ", id LIMIT 1",
                                 "iii", parent, (int64_t)meaning, clock_unix_ms() - HOUR_MS));
        if (leaf == 0)
            return FAIL_COUNTS(error, HEARTH_TOO_LARGE, bytes, budget, "the disk budget of %s has no room for %s more",
                               size_text(budget).text, size_text(bytes).text);
        TRY(remove_trees(index, "SELECT ?", leaf, NULL, error));
    }
}

static hearth_status add_owner(span_index *index, int64_t id, const char *owner, hearth_error *error) {
    return database_run(index->database, error, "INSERT OR IGNORE INTO span_owner VALUES (?, ?)", "it", id,
                        owner ? owner : "");
}

static hearth_status insert_rows(span_index *index, const store_options *options, const span *added, int64_t parent,
                                 const digest *key, uint64_t bytes, hearth_error *error) {
    char *parts = json_dumps(options->identity_parts, JSON_COMPACT);
    hearth_status status = database_run(index->database, error, "INSERT OR IGNORE INTO identity VALUES (?, ?)", "bt",
                                        &options->identity, sizeof(digest), parts);
    free(parts);
    TRY(status);
    int64_t id = 0;
    const hearth_token *own = added->tokens + added->from;
    TRY(database_integer(index->database, &id, error,
                         "INSERT INTO span VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id", "biiibiii",
                         &options->identity, sizeof(digest), parent, (int64_t)added->from, (int64_t)own[0], key,
                         sizeof *key, (int64_t)bytes, (int64_t)added->meaning, clock_unix_ms()));
    TRY(database_run(index->database, error, "INSERT INTO span_tokens VALUES (?, ?)", "ib", id, own,
                     (added->to - added->from) * sizeof *own));
    return add_owner(index, id, added->owner, error);
}

/* Finds the span that `added` builds on. `parent` is -1 when another writer has stored it all meanwhile. */
static hearth_status find_parent(span_index *index, const store_options *options, const span *added, int64_t *parent,
                                 hearth_error *error) {
    store_chain chain;
    TRY(index_match(index, options, added->tokens, added->to, &chain, error));
    *parent = 0;
    for (size_t i = 0; i < chain.links.count && chain.links.items[i].from < added->from; i++)
        *parent = chain.links.items[i].id;
    if (chain.length >= added->to)
        *parent = -1;
    free(chain.links.items);
    return chain.length >= added->from ? HEARTH_OK
                                       : FAIL(error, HEARTH_MISMATCH, "the state before a span is not on disk");
}

static hearth_status write_locked(span_index *index, const store_options *options, const span *added, char **path,
                                  hearth_error *error) {
    int64_t parent = 0;
    TRY(find_parent(index, options, added, &parent, error));
    if (parent < 0)
        return HEARTH_OK;
    uint64_t range[] = {added->from, added->to};
    size_t token_bytes = (added->to - added->from) * sizeof(hearth_token);
    state_file file = {
        .key = span_key(options, added->tokens, added->to),
        .parts = {{range, sizeof range}, {added->tokens + added->from, token_bytes}, {added->data, added->size}}};
    uint64_t bytes = state_file_size(&file) + token_bytes + SPAN_OVERHEAD_BYTES;
    TRY(make_room(index, options->disk_bytes, bytes, parent, added->meaning, error));
    TRY(insert_rows(index, options, added, parent, &file.key, bytes, error));
    *path = span_path(file.key, added->from);
    return state_file_write(*path, &file, false, error);
}

hearth_status index_write(span_index *index, const store_options *options, const span *added, hearth_error *error) {
    char *path = NULL;
    TRY(database_begin(index->database, error));
    hearth_status status = write_locked(index, options, added, &path, error);
    /* Evictions stand even when they did not free enough: their files are gone. */
    hearth_status ended = database_end(index->database, status == HEARTH_TOO_LARGE ? HEARTH_OK : status, error);
    if (ended != HEARTH_OK && path)
        file_remove(path, NULL);
    free(path);
    return status == HEARTH_OK ? ended : status;
}

static hearth_status touch_locked(span_index *index, const store_options *options, const span *used,
                                  hearth_error *error) {
    store_chain chain;
    hearth_status status = index_match(index, options, used->tokens, used->to, &chain, error);
    for (size_t i = 0; i < chain.links.count && status == HEARTH_OK; i++) {
        const store_link *link = &chain.links.items[i];
        status = database_run(index->database, error, "UPDATE span SET used_ms = ? WHERE id = ?", "ii", clock_unix_ms(),
                              link->id);
        /* Using a span's front gives no claim to the text in the rest of it. */
        bool whole = link->to <= used->to && digest_equals(link->key, span_key(options, used->tokens, link->to));
        if (status == HEARTH_OK && whole)
            status = add_owner(index, link->id, used->owner, error);
    }
    free(chain.links.items);
    return status;
}

hearth_status index_touch(span_index *index, const store_options *options, const span *used, hearth_error *error) {
    TRY(database_begin(index->database, error));
    return database_end(index->database, touch_locked(index, options, used, error), error);
}

static hearth_status remove_strays(span_index *index, hearth_error *error) {
    json_t *known = json_object();
    sqlite3_stmt *rows = NULL;
    hearth_status status = database_prepare(index->database, &rows, error, "SELECT key, start FROM span", "");
    while (database_row(rows, &status, error)) {
        char *path = file_of_row(rows);
        json_object_set_new(known, path_name(path), json_true());
        free(path);
    }
    sqlite3_finalize(rows);
    string_list names = {0};
    if (status == HEARTH_OK)
        status = folder_list(index->folder, &names, error);
    for (size_t i = 0; i < names.count && status == HEARTH_OK; i++) {
        char *path = path_join(index->folder, names.items[i]);
        if (!json_object_get(known, names.items[i]))
            status = file_remove(path, error);
        free(path);
    }
    string_list_free(&names);
    json_decref(known);
    return status;
}

hearth_status index_sweep(span_index *index, const store_options *options, hearth_error *error) {
    TRY(database_begin(index->database, error));
    hearth_status status = make_room(index, options->disk_bytes, 0, 0, HEARTH_MEANING_INSTRUCTIONS, error);
    if (status == HEARTH_OK)
        status = remove_strays(index, error);
    if (status == HEARTH_OK)
        status = database_run(index->database, error,
                              "DELETE FROM identity WHERE digest NOT IN (SELECT identity FROM span)", "");
    return database_end(index->database, status, error);
}

static hearth_status forget_locked(span_index *index, const char *owner, hearth_error *error) {
    TRY(remove_trees(index, "SELECT span FROM span_owner GROUP BY span HAVING min(owner = ?)", 0, owner, error));
    TRY(database_run(index->database, error, "DELETE FROM span_owner WHERE owner = ?", "t", owner));
    return remove_strays(index, error);
}

hearth_status index_forget(span_index *index, const char *owner, hearth_error *error) {
    TRY(database_begin(index->database, error));
    TRY(database_end(index->database, forget_locked(index, owner, error), error));
    return database_run(index->database, error, "PRAGMA wal_checkpoint(TRUNCATE)", "");
}
