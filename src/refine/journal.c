#include "refine/journal.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/os.h"
#include "base/path.h"

#define KEPT_MS ((int64_t)30 * 24 * 3600 * 1000)

static void remove_abandoned(const char *folder) {
    string_list names = {0};
    folder_list(folder, &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        char *path = path_join(folder, names.items[i]);
        if (clock_unix_ms() - file_stat(path).modified_ns / 1000000 > KEPT_MS)
            file_remove(path, NULL);
        free(path);
    }
    string_list_free(&names);
}

/* Returns the size of the whole lines that were read. */
static size_t read_answers(const buffer *lines, json_t *answers) {
    const char *start = buffer_text(lines), *at = start;
    for (const char *end = strchr(at, '\n'); end; end = strchr(at, '\n')) {
        json_t *answer = NULL;
        json_parse(at, (size_t)(end - at), "the journal", &answer, NULL);
        if (!json_text_at(answer, "text", NULL)) {
            json_decref(answer);
            break;
        }
        json_array_append_new(answers, answer);
        at = end + 1;
    }
    return (size_t)(at - start);
}

static hearth_status resume(refine_journal *journal, hearth_error *error) {
    buffer lines = {0};
    hearth_status status = file_read_stream(journal->file, journal->path, GIB, &lines, error);
    journal->size = (int64_t)read_answers(&lines, journal->answers);
    buffer_free(&lines);
    TRY(status);
    uv_fs_t request;
    int code = uv_fs_ftruncate(NULL, &request, journal->file, journal->size, NULL);
    uv_fs_req_cleanup(&request);
    return code < 0 ? FAIL_SYSTEM(error, code, "cannot write %s", journal->path) : HEARTH_OK;
}

hearth_status refine_journal_open(digest key, refine_journal *journal, hearth_error *error) {
    *journal = (refine_journal){.answers = json_array()};
    char *folder = NULL;
    TRY(home_folder(HOME_CACHE, "refine", &folder, error));
    remove_abandoned(folder);
    char *path = path_join(folder, digest_text(key).text);
    free(folder);
    hearth_status status = os_lock(path, false, &journal->file, error);
    if (status != HEARTH_OK) {
        free(path);
        return status == HEARTH_BUSY ? FAIL(error, status, "another `hearth refine` is working on this transcript")
                                     : status;
    }
    journal->path = path;
    return resume(journal, error);
}

hearth_status refine_journal_add(refine_journal *journal, const json_t *answer, hearth_error *error) {
    buffer line = {0};
    json_append_to(&line, answer, JSON_COMPACT);
    buffer_putc(&line, '\n');
    uv_fs_t request;
    uv_buf_t bytes = uv_buf_init(line.data, (unsigned)line.size);
    int written = uv_fs_write(NULL, &request, journal->file, &bytes, 1, journal->size, NULL);
    uv_fs_req_cleanup(&request);
    buffer_free(&line);
    if (written != (int)bytes.len)
        return FAIL_SYSTEM(error, written < 0 ? written : UV_ENOSPC, "cannot write %s", journal->path);
    journal->size += written;
    return HEARTH_OK;
}

void refine_journal_close(refine_journal *journal, bool finished) {
    if (journal->path && finished)
        file_remove(journal->path, NULL);
    if (journal->path)
        file_close(journal->file);
    json_decref(journal->answers);
    free(journal->path);
    *journal = (refine_journal){0};
}
