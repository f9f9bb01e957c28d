/* Finds the longest stored prefix, by comparing tokens. A child starts anywhere inside or at the end of its parent. */
#include "store/index.h"

typedef struct visit {
    store_link link;
    size_t shared; /* how far the tokens agree, up to the span's end */
    size_t parent; /* in the list of visits */
} visit;

typedef LIST(visit) visit_list;

/* How many of the tokens agree with the blob in the column; `stored` gets how many it has. */
static size_t shared_with_column(sqlite3_stmt *row, int column, const hearth_token *tokens, size_t count,
                                 size_t *stored) {
    const char *blob = sqlite3_column_blob(row, column);
    *stored = (size_t)sqlite3_column_bytes(row, column) / sizeof *tokens;
    size_t shared = 0;
    while (shared < MIN(count, *stored) && memcmp(blob + shared * sizeof *tokens, tokens + shared, sizeof *tokens) == 0)
        shared++;
    return shared;
}

static void visit_child(sqlite3_stmt *row, size_t parent, const hearth_token *tokens, size_t count,
                        visit_list *visits) {
    visit child = {.link = {.id = sqlite3_column_int64(row, 0), .from = (size_t)sqlite3_column_int64(row, 1)},
                   .parent = parent};
    size_t from = child.link.from;
    if (from >= count || sqlite3_column_int(row, 2) != tokens[from] || child.link.id <= visits->items[parent].link.id ||
        sqlite3_column_bytes(row, 3) != sizeof(digest))
        return;
    size_t stored = 0;
    memcpy(&child.link.key, sqlite3_column_blob(row, 3), sizeof(digest));
    child.shared = from + shared_with_column(row, 4, tokens + from, count - from, &stored);
    child.link.to = from + stored;
    LIST_PUSH(visits, child);
}

static void chain_to(const visit_list *visits, size_t last, store_chain *chain) {
    size_t depth = 0;
    for (size_t at = last; at != 0; at = visits->items[at].parent)
        depth++;
    LIST_RESERVE(&chain->links, depth);
    chain->links.count = depth;
    for (size_t at = last; at != 0; at = visits->items[at].parent)
        chain->links.items[--depth] = visits->items[at].link;
}

hearth_status index_match(span_index *index, const store_options *options, const hearth_token *tokens, size_t count,
                          store_chain *chain, hearth_error *error) {
    sqlite3_stmt *children = NULL;
    *chain = (store_chain){0};
    TRY(database_prepare(index->database, &children, error,
                         "SELECT id, start, first_token, key, tokens FROM span JOIN span_tokens ON span = id"
                         " WHERE parent = ? AND start <= ? AND identity = ?",
                         ""));
    visit_list visits = {0};
    LIST_PUSH(&visits, (visit){0});
    size_t best = 0;
    hearth_status status = HEARTH_OK;
    for (size_t at = 0; at < visits.count; at++) {
        visit here = visits.items[at];
        size_t usable = span_usable(options, here.shared, here.link.to);
        if (usable > chain->length && usable > here.link.from) {
            chain->length = usable;
            best = at;
        }
        database_rebind(children, "iib", here.link.id, (int64_t)here.shared, &options->identity, sizeof(digest));
        while (database_row(children, &status, error))
            visit_child(children, at, tokens, count, &visits);
    }
    if (status == HEARTH_OK)
        chain_to(&visits, best, chain);
    else
        chain->length = 0;
    sqlite3_finalize(children);
    free(visits.items);
    return status;
}

void identity_differences(const json_t *ours, const json_t *theirs, buffer *out) {
    json_t *all = json_copy((json_t *)ours);
    json_object_update_missing(all, (json_t *)theirs);
    const char *separator = "";
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (all, key, value) {
        if (json_equal(json_object_get(ours, key), json_object_get(theirs, key)))
            continue;
        buffer_format(out, "%s%s", separator, key);
        separator = ", ";
    }
    json_decref(all);
}

void index_explain_miss(span_index *index, const store_options *options, const hearth_token *tokens, size_t count,
                        buffer *reason) {
    sqlite3_stmt *roots = NULL;
    hearth_status status = database_prepare(
        index->database, &roots, NULL,
        "SELECT tokens, parts FROM span JOIN span_tokens ON span = id JOIN identity ON digest = identity"
        " WHERE parent = 0 AND identity != ? AND first_token = ? ORDER BY used_ms DESC",
        "bi", &options->identity, sizeof(digest), (int64_t)tokens[0]);
    while (database_row(roots, &status, NULL)) {
        size_t stored = 0;
        size_t shared = shared_with_column(roots, 0, tokens, count, &stored);
        if (shared < MIN(MIN(stored, count), 32))
            continue;
        json_t *theirs = json_loads(database_text(roots, 1), 0, NULL);
        buffer_puts(reason, "the stored state for this prompt differs in: ");
        identity_differences(options->identity_parts, theirs, reason);
        json_decref(theirs);
        break;
    }
    sqlite3_finalize(roots);
}

uint64_t index_bytes(span_index *index) {
    int64_t bytes = 0;
    database_integer(index->database, &bytes, NULL, "SELECT sum(bytes) FROM span", "");
    return (uint64_t)bytes;
}

int64_t store_disk_bytes(void) {
    span_index index = {0};
    int64_t bytes = index_open(&index, NULL) == HEARTH_OK ? (int64_t)index_bytes(&index) : -1;
    index_close(&index);
    return bytes;
}
