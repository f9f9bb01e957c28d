/* Brings files' entries up to date: from the cache by metadata, else by content, else by analysing them. Threads take
 * batches of files; the database is used under the lock. */
#include "base/file.h"
#include "workspace/index/index.h"
#include "workspace/index/symbols.h"

enum { BATCH_FILES = 128, BATCH_BYTES = 4 << 20, MOST_THREADS = 8 };

typedef struct reading {
    workspace_index *index;
    entry_list files; /* to be read */
    sqlite3_stmt *find_file, *find_content;
    index_watcher watcher;
    uv_thread_t caller; /* the one thread that may tell the watcher */
    uv_mutex_t lock;
    size_t next;
    hearth_status status;
    hearth_error error;
} reading;

typedef struct batch {
    index_entry *read[BATCH_FILES], *unknown[BATCH_FILES];
    source sources[BATCH_FILES]; /* these two go with `unknown` */
    symbol_job jobs[BATCH_FILES];
    size_t read_count, unknown_count, bytes;
} batch;

static void set_terms(index_entry *file, term_vector terms) {
    free(file->terms.items);
    file->terms = terms;
}

static bool load_content(reading *work, index_entry *file) {
    sqlite3_stmt *row = work->find_content;
    database_rebind(row, "b", &file->content_key, sizeof(digest));
    bool found = database_row(row, &work->status, &work->error);
    if (found) {
        const void *terms = sqlite3_column_blob(row, 0);
        size_t size = (size_t)sqlite3_column_bytes(row, 0);
        set_terms(file, (term_vector){xmemdup(terms ? terms : "", size), (uint32_t)(size / sizeof(term)),
                                      (uint32_t)sqlite3_column_int64(row, 1)});
        file->symbol_count = (uint32_t)sqlite3_column_int64(row, 2);
        file->outline = (uint64_t)sqlite3_column_int64(row, 3);
    }
    sqlite3_reset(row);
    return found;
}

static void set_version(index_entry *file, digest version) {
    const char *extension = code_extension(file->name);
    if (!digest_equals(version, file->version))
        file->git = GIT_UNKNOWN;
    file->version = version;
    file->content_key = extension ? digest_chain(version, extension, strlen(extension)) : version;
}

static bool load_file(reading *work, index_entry *file) {
    sqlite3_stmt *row = work->find_file;
    database_rebind(row, "ti", file->name, (int64_t)file->seen_stamp);
    bool found = file->seen_stamp && database_row(row, &work->status, &work->error) &&
                 sqlite3_column_bytes(row, 0) == sizeof(digest);
    if (found) {
        digest version;
        memcpy(&version, sqlite3_column_blob(row, 0), sizeof version);
        set_version(file, version);
        file->by_content = sqlite3_column_int(row, 1) ? EXCLUDED_BINARY : EXCLUDED_NOT;
    }
    sqlite3_reset(row);
    return found && (file->by_content || load_content(work, file));
}

/* Leaves the files that the cache does not know by their metadata. One transaction spares a file lock for each. */
static void load_known_files(reading *work, const entry_list *files) {
    sqlite3 *database = work->index->database;
    work->status = database_run(database, &work->error, "BEGIN", "");
    for (size_t i = 0; i < files->count && work->status == HEARTH_OK; i++) {
        if (load_file(work, files->items[i]))
            files->items[i]->stamp = files->items[i]->seen_stamp;
        else
            LIST_PUSH(&work->files, files->items[i]);
    }
    work->status = database_end(database, work->status, &work->error);
}

static index_entry *take_file(reading *work) {
    uv_mutex_lock(&work->lock);
    index_entry *file =
        work->status == HEARTH_OK && work->next < work->files.count ? work->files.items[work->next++] : NULL;
    uv_mutex_unlock(&work->lock);
    return file;
}

static void read_file(reading *work, batch *taken, index_entry *file) {
    source *text = &taken->sources[taken->unknown_count];
    file->stamp = 0;
    file->by_content = source_read(work->index->root, file->name, SOURCE_LIMIT, false, text);
    set_version(file, text->version);
    if (!file->by_content || file->by_content == EXCLUDED_BINARY)
        taken->read[taken->read_count++] = file;
    uv_mutex_lock(&work->lock);
    bool is_known = file->by_content || load_content(work, file);
    uv_mutex_unlock(&work->lock);
    if (is_known) {
        source_free(text);
        return;
    }
    taken->bytes += text->text.size;
    taken->jobs[taken->unknown_count] = (symbol_job){.extension = code_extension(file->name), .text = &text->text};
    taken->unknown[taken->unknown_count++] = file;
}

static void analyse(index_entry *file, const symbol_job *job) {
    buffer names = {0};
    const char *table = buffer_text(&job->table);
    file->symbol_count = 0;
    for (symbol next; symbols_next(&table, &next); file->symbol_count++)
        buffer_append(&names, next.name, next.name_size + 1);
    file->outline = digest_of(buffer_text(&names), names.size).low;
    set_terms(file, terms_count(buffer_text(job->text), job->text->size, buffer_text(&names), names.size));
    buffer_free(&names);
}

static hearth_status save(sqlite3 *database, const batch *taken, hearth_error *error) {
    for (size_t i = 0; i < taken->unknown_count; i++) {
        const index_entry *file = taken->unknown[i];
        TRY(database_run(database, error, "INSERT OR REPLACE INTO contents VALUES (?, ?, ?, ?, ?, ?)", "biiitb",
                         &file->content_key, sizeof(digest), (int64_t)file->terms.words, (int64_t)file->symbol_count,
                         (int64_t)file->outline, buffer_text(&taken->jobs[i].table), file->terms.items,
                         file->terms.count * sizeof(term)));
    }
    for (size_t i = 0; i < taken->read_count; i++) {
        const index_entry *file = taken->read[i];
        TRY(database_run(database, error, "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?)", "tibbi", file->name,
                         (int64_t)file->seen_stamp, &file->version, sizeof(digest), &file->content_key, sizeof(digest),
                         (int64_t)(file->by_content == EXCLUDED_BINARY)));
    }
    return HEARTH_OK;
}

static void finish_batch(reading *work, batch *taken) {
    hearth_error error = {0};
    sqlite3 *database = work->index->database;
    hearth_status status = symbols_extract(taken->jobs, taken->unknown_count, &error);
    for (size_t i = 0; status == HEARTH_OK && i < taken->unknown_count; i++)
        analyse(taken->unknown[i], &taken->jobs[i]);
    uv_mutex_lock(&work->lock);
    if (status == HEARTH_OK && (status = database_begin(database, &error)) == HEARTH_OK)
        status = database_end(database, save(database, taken, &error), &error);
    if (status != HEARTH_OK && work->status == HEARTH_OK) {
        work->status = status;
        work->error = error;
    }
    uv_mutex_unlock(&work->lock);
    for (size_t i = 0; status == HEARTH_OK && i < taken->read_count; i++)
        taken->read[i]->stamp = taken->read[i]->seen_stamp;
    for (size_t i = 0; i < taken->unknown_count; i++) {
        source_free(&taken->sources[i]);
        buffer_free(&taken->jobs[i].table);
    }
    taken->read_count = taken->unknown_count = taken->bytes = 0;
}

static void tell_progress(reading *work) {
    uv_thread_t self = uv_thread_self();
    if (!work->watcher.progress || !uv_thread_equal(&self, &work->caller))
        return;
    uv_mutex_lock(&work->lock);
    if (work->status == HEARTH_OK && !work->watcher.progress(work->next, work->files.count, work->watcher.context))
        work->status = FAIL(&work->error, HEARTH_CANCELLED, "cancelled while indexing");
    uv_mutex_unlock(&work->lock);
}

static void read_batches(void *context) {
    batch *taken = xcalloc(1, sizeof *taken);
    for (index_entry *file; (file = take_file(context));) {
        read_file(context, taken, file);
        if (taken->read_count == BATCH_FILES || taken->bytes >= BATCH_BYTES) {
            finish_batch(context, taken);
            tell_progress(context);
        }
    }
    if (taken->read_count)
        finish_batch(context, taken);
    free(taken);
}

static void read_in_threads(reading *work) {
    uv_thread_t threads[MOST_THREADS];
    size_t wanted = work->files.count > BATCH_FILES ? MIN(uv_available_parallelism(), MOST_THREADS) : 1;
    size_t started = 0;
    while (started + 1 < wanted && uv_thread_create(&threads[started], read_batches, work) == 0)
        started++;
    read_batches(work);
    while (started > 0)
        uv_thread_join(&threads[--started]);
}

hearth_status index_read_files(workspace_index *index, const entry_list *files, index_watcher watcher,
                               hearth_error *error) {
    reading work = {.index = index, .watcher = watcher, .caller = uv_thread_self()};
    work.status = database_prepare(index->database, &work.find_file, &work.error,
                                   "SELECT version, is_binary FROM files WHERE name = ? AND stamp = ?", "");
    if (work.status == HEARTH_OK)
        work.status = database_prepare(index->database, &work.find_content, &work.error,
                                       "SELECT terms, words, symbol_count, outline FROM contents WHERE key = ?", "");
    if (work.status == HEARTH_OK)
        load_known_files(&work, files);
    uv_mutex_init(&work.lock);
    read_in_threads(&work);
    uv_mutex_destroy(&work.lock);
    free(work.files.items);
    sqlite3_finalize(work.find_file);
    sqlite3_finalize(work.find_content);
    if (error && work.status != HEARTH_OK)
        *error = work.error;
    return work.status;
}
