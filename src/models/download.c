#include "models/download.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "models/checksum.h"
#include "models/http.h"

#define TRIES_WITHOUT_PROGRESS 3
#define RETRY_PAUSE_MS 300

/* Both sums always cover exactly the `size` bytes that the file on disk has. */
typedef struct download {
    const hub_file *file;
    const model_observer *observer;
    char *path, *address;
    uv_file output;
    uint64_t size, received;
    double started_ms;
    hasher *sha256, *git_blob;
} download;

static void start_sums(download *job) {
    checksum_restart(job->sha256);
    checksum_start_git_blob(job->git_blob, job->file->size);
}

static hearth_status open_output(download *job, int flags, hearth_error *error) {
    uv_fs_t request;
    flags |= UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_APPEND;
    job->output = uv_fs_open(NULL, &request, job->path, flags, FILE_PRIVATE, NULL);
    uv_fs_req_cleanup(&request);
    start_sums(job);
    return job->output < 0 ? FAIL_SYSTEM(error, job->output, "cannot write %s", job->path) : HEARTH_OK;
}

/* Windows cannot shorten a file that is open for appending. */
static hearth_status start_over(download *job, hearth_error *error) {
    file_close(job->output);
    job->size = 0;
    return open_output(job, UV_FS_O_TRUNC, error);
}

static hearth_status open_and_sum(download *job, hearth_error *error) {
    TRY(open_output(job, 0, error));
    job->size = file_stat(job->path).size;
    if (job->size == 0)
        return HEARTH_OK;
    if (!job->file->is_large)
        TRY(checksum_add_file(job->git_blob, job->path, job->observer, error));
    return checksum_add_file(job->sha256, job->path, job->observer, error);
}

static void show_progress(const download *job) {
    double per_ms = (double)job->received / MAX(clock_ms() - job->started_ms, 1.0);
    job->observer->progress("%s: %s of %s, %s/s, %s left", path_name(job->path), size_text(job->size).text,
                            size_text(job->file->size).text, size_text((uint64_t)(per_ms * 1000)).text,
                            duration_text((double)(job->file->size - job->size) / per_ms).text);
}

static hearth_status take_bytes(uint64_t offset, const char *data, size_t size, void *context, hearth_error *error) {
    download *job = context;
    if (offset != job->size)
        TRY(start_over(job, error));
    if (size > job->file->size - job->size)
        return FAIL(error, HEARTH_CORRUPT, "the hub sent more of %s than it listed", job->file->path);
    int written = file_write_all(job->output, data, size);
    if (written < 0)
        return FAIL_SYSTEM(error, written, "cannot write %s (the same command resumes)", job->path);
    hasher_add(job->sha256, data, size);
    if (!job->file->is_large)
        hasher_add(job->git_blob, data, size);
    job->size += size;
    job->received += size;
    if (size > 0)
        show_progress(job);
    return HEARTH_OK;
}

static hearth_status fetch_rest(download *job, hearth_error *error) {
    http_request request = {.address = job->address,
                            .subject = job->file->path,
                            .take = take_bytes,
                            .context = job,
                            .observer = job->observer};
    uint64_t furthest = job->size;
    for (unsigned failures = 0; job->size < job->file->size;) {
        uv_sleep(failures * RETRY_PAUSE_MS);
        request.from = job->size;
        hearth_status status = http_get(&request, error);
        if (status == HEARTH_OK && job->size < job->file->size)
            status = FAIL(error, HEARTH_NETWORK, "the hub sent only part of %s", job->file->path);
        failures = job->size > furthest ? 0 : failures + 1;
        furthest = MAX(furthest, job->size);
        if (status != HEARTH_NETWORK || failures == TRIES_WITHOUT_PROGRESS)
            return status;
    }
    return HEARTH_OK;
}

static hearth_status fetch_checked(download *job, checksum_text *sha256, hearth_error *error) {
    hearth_status status = fetch_rest(job, error);
    if (status == HEARTH_OK) {
        *sha256 = checksum_finish(job->sha256);
        checksum_text got = job->file->is_large ? *sha256 : checksum_finish(job->git_blob);
        if (!text_equals(got.text, job->file->hash))
            status = FAIL(error, HEARTH_CORRUPT, "%s does not match its hash (%s, not %s) and was discarded; try again",
                          job->file->path, got.text, job->file->hash);
    }
    if (status == HEARTH_CORRUPT)
        TRY(start_over(job, error));
    return status;
}

static hearth_status complete(download *job, json_t *described, hearth_error *error) {
    char *parent = path_parent(job->path);
    hearth_status status = folder_make(parent, error);
    free(parent);
    TRY(status);
    TRY(open_and_sum(job, error));
    bool resumes = job->size > 0;
    checksum_text sha256;
    job->started_ms = clock_ms();
    status = fetch_checked(job, &sha256, error);
    if (status == HEARTH_CORRUPT && resumes) /* the damage may have been in the earlier part */
        status = fetch_checked(job, &sha256, error);
    TRY(status);
    uv_fs_t request;
    int synced = uv_fs_fsync(NULL, &request, job->output, NULL);
    if (synced < 0)
        return FAIL_SYSTEM(error, synced, "cannot write %s", job->path);
    json_array_append_new(described, json_pack("{s:s, s:I, s:s}", "name", path_name(job->file->path), "bytes",
                                               (json_int_t)job->size, "sha256", sha256.text));
    return HEARTH_OK;
}

static hearth_status check_room(const char *folder, uint64_t needed, hearth_error *error) {
    uv_fs_t request;
    uint64_t room = UINT64_MAX;
    if (uv_fs_statfs(NULL, &request, folder, NULL) == 0) {
        const uv_statfs_t *disk = request.ptr;
        room = disk->f_bavail * disk->f_bsize;
    }
    uv_fs_req_cleanup(&request);
    if (needed <= room)
        return HEARTH_OK;
    return FAIL_COUNTS(error, HEARTH_DISK_FULL, needed, room,
                       "this needs %s more, and the disk of %s has %s free; make room or set HEARTH_HOME",
                       size_text(needed).text, folder, size_text(room).text);
}

static hearth_status check_ahead(const hub_listing *listing, const hub_choice *files, const char *folder,
                                 uint64_t needed, hearth_error *error) {
    for (size_t i = 0; i < files->count; i++) {
        const hub_file *file = files->items[i];
        TRY(hub_check_file(listing, file, error));
        char *path = path_join(folder, file->path);
        uint64_t present = file_stat(path).size;
        needed += file->size - MIN(present, file->size);
        free(path);
    }
    char *parent = path_parent(folder);
    hearth_status status = check_room(parent, needed, error);
    free(parent);
    return status;
}

hearth_status download_files(const hub_listing *listing, const hub_choice *files, const char *folder,
                             uint64_t spare_bytes, const model_observer *observer, json_t *described,
                             hearth_error *error) {
    hearth_status status = check_ahead(listing, files, folder, spare_bytes, error);
    for (size_t i = 0; i < files->count && status == HEARTH_OK; i++) {
        download job = {.file = files->items[i],
                        .observer = observer,
                        .path = path_join(folder, files->items[i]->path),
                        .address = hub_file_address(listing, files->items[i]),
                        .output = -1,
                        .sha256 = hasher_new(HASHER_SHA256),
                        .git_blob = hasher_new(HASHER_SHA1)};
        status = complete(&job, described, error);
        if (job.output >= 0)
            file_close(job.output);
        hasher_free(job.git_blob);
        hasher_free(job.sha256);
        free(job.address);
        free(job.path);
    }
    return status;
}
