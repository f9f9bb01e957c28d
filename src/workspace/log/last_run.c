#include "workspace/log/last_run.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "workspace/record.h"
#include "workspace/workspace.h"

enum { FRESH_MS = 30 * 60 * 1000 };

static char *log_path(const char *root) {
    char *folder = record_folder(HOME_CACHE, root);
    char *path = path_join(folder, "last-run.log");
    free(folder);
    return path;
}

hearth_status workspace_store_run(const char *root, const char *command, int exit_code, const char *output, size_t size,
                                  hearth_error *error) {
    char *path = log_path(root);
    char *folder = path_parent(path);
    char *head = xformat("$ %s\n", command);
    char *tail = xformat("%s[exit code %d]\n", size && output[size - 1] != '\n' ? "\n" : "", exit_code);
    size_t kept = MIN(size, WORKSPACE_MAX_LOG);
    const file_part parts[] = {{head, strlen(head)}, {size ? output + size - kept : "", kept}, {tail, strlen(tail)}};
    hearth_status status = exit_code == 0 ? file_remove(path, error) : folder_make(folder, error);
    if (status == HEARTH_OK && exit_code != 0)
        status = file_replace_parts(path, parts, COUNT_OF(parts), FILE_PRIVATE, false, error);
    free(tail);
    free(head);
    free(folder);
    free(path);
    return status;
}

char *last_run_log(const char *root) {
    char *path = log_path(root);
    buffer log = {0};
    bool found = clock_unix_ms() - file_stat(path).modified_ns / 1000000 < FRESH_MS &&
                 file_read(path, 2 * WORKSPACE_MAX_LOG, &log, NULL) == HEARTH_OK;
    free(path);
    for (size_t i = 0; i < log.size; i++)
        if (log.data[i] == '\0')
            log.data[i] = ' ';
    if (found)
        return buffer_take(&log);
    buffer_free(&log);
    return NULL;
}
