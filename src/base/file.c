#include "base/file.h"

#include "base/os.h"
#include "base/path.h"
#include "base/text.h"

#include <sys/stat.h>

enum { BLOCK_SIZE = 256 * 1024, LARGEST_TRANSFER = 1 << 30 };

/* Gives a synchronous request's result, and releases it. */
static int finished(uv_fs_t *request, int result) {
    uv_fs_req_cleanup(request);
    return result;
}
#define FS(call, ...) finished(&request, uv_fs_##call(NULL, &request, __VA_ARGS__, NULL))

static file_kind kind_of(uint64_t mode) {
    switch (mode & S_IFMT) {
    case S_IFREG:
        return FILE_REGULAR;
    case S_IFDIR:
        return FILE_FOLDER;
    case S_IFLNK:
        return FILE_LINK;
    default:
        return FILE_SPECIAL;
    }
}

static int64_t nanoseconds(uv_timespec_t time) { return (int64_t)((uint64_t)time.tv_sec * 1000000000U) + time.tv_nsec; }

static file_info info_of(uv_fs_t *request, int result) {
    const uv_stat_t *found = &request->statbuf;
    if (result < 0)
        return (file_info){.kind = FILE_ABSENT};
    return (file_info){.kind = kind_of(found->st_mode),
                       .mode = (unsigned)(found->st_mode & 07777),
                       .size = found->st_size,
                       .inode = found->st_ino,
                       .modified_ns = nanoseconds(found->st_mtim),
                       .changed_ns = nanoseconds(found->st_ctim)};
}

file_info file_stat(const char *path) {
    uv_fs_t request;
    return info_of(&request, FS(stat, path));
}

file_info file_lstat(const char *path) {
    uv_fs_t request;
    return info_of(&request, FS(lstat, path));
}

digest file_stamp(const file_info *info) {
    int64_t facts[] = {info->kind, (int64_t)info->size, (int64_t)info->inode, info->modified_ns, info->changed_ns};
    return digest_of(facts, sizeof facts);
}

hearth_status file_open(const char *path, uv_file *file, uint64_t *size, hearth_error *error) {
    uv_fs_t request;
    *file = FS(open, path, UV_FS_O_RDONLY | UV_FS_O_NONBLOCK, 0);
    if (*file < 0)
        return FAIL_SYSTEM(error, *file, "cannot open %s", path);
    file_info info = info_of(&request, FS(fstat, *file));
    *size = info.size;
    if (info.kind == FILE_REGULAR)
        return HEARTH_OK;
    file_close(*file);
    return FAIL(error, HEARTH_INVALID, "%s is %s", path, info.kind == FILE_FOLDER ? "a folder" : "not a regular file");
}

void file_close(uv_file file) {
    uv_fs_t request;
    FS(close, file);
}

int64_t file_read_at(uv_file file, void *data, size_t size, int64_t offset) {
    size_t done = 0;
    while (done < size) {
        uv_fs_t request;
        uv_buf_t room = uv_buf_init((char *)data + done, (unsigned)MIN(size - done, LARGEST_TRANSFER));
        int got = FS(read, file, &room, 1, offset < 0 ? offset : offset + (int64_t)done);
        if (got < 0)
            return got;
        if (got == 0)
            break;
        done += (size_t)got;
    }
    return (int64_t)done;
}

int file_write_all(uv_file file, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        uv_fs_t request;
        uv_buf_t rest = uv_buf_init((char *)data + done, (unsigned)MIN(size - done, LARGEST_TRANSFER));
        int written = FS(write, file, &rest, 1, -1);
        if (written < 0)
            return written;
        done += (size_t)written;
    }
    return 0;
}

static hearth_status too_large(const char *name, uint64_t size, uint64_t limit, hearth_error *error) {
    return FAIL_COUNTS(error, HEARTH_TOO_LARGE, size, limit, "%s is larger than the limit of %s", name,
                       size_text(limit).text);
}

/* Files under /proc and /sys state no true size, so `expected` only sizes the first read. */
static hearth_status read_rest(uv_file file, const char *name, uint64_t expected, uint64_t limit, buffer *out,
                               hearth_error *error) {
    size_t start = out->size;
    for (size_t wanted = (size_t)expected + 1;; wanted = BLOCK_SIZE) {
        int64_t got = file_read_at(file, buffer_reserve(out, wanted), wanted, -1);
        buffer_resize(out, out->size + (size_t)MAX(got, 0));
        if (got < 0)
            return FAIL_SYSTEM(error, (int)got, "cannot read %s", name);
        if (out->size - start > limit)
            return too_large(name, out->size - start, limit, error);
        if ((size_t)got < wanted)
            return HEARTH_OK;
    }
}

hearth_status file_read_stream(uv_file file, const char *name, uint64_t limit, buffer *out, hearth_error *error) {
    return read_rest(file, name, BLOCK_SIZE, limit, out, error);
}

hearth_status file_read(const char *path, uint64_t limit, buffer *out, hearth_error *error) {
    uv_file file = -1;
    uint64_t size = 0;
    TRY(file_open(path, &file, &size, error));
    hearth_status status =
        size > limit ? too_large(path, size, limit, error) : read_rest(file, path, size, limit, out, error);
    file_close(file);
    return status;
}

hearth_status file_read_blocks(const char *path, file_block_fn take, void *context, hearth_error *error) {
    uv_file file = -1;
    uint64_t size = 0;
    TRY(file_open(path, &file, &size, error));
    char *block = xrealloc(NULL, BLOCK_SIZE, 1);
    hearth_status status = HEARTH_OK;
    for (int64_t got = BLOCK_SIZE; got == BLOCK_SIZE && status == HEARTH_OK;) {
        got = file_read_at(file, block, BLOCK_SIZE, -1);
        status =
            got < 0 ? FAIL_SYSTEM(error, (int)got, "cannot read %s", path) : take(block, (size_t)got, context, error);
    }
    free(block);
    file_close(file);
    return status;
}

static int fill_and_close(uv_file file, const file_part *parts, size_t count, unsigned mode, bool durable) {
    uv_fs_t request;
    int result = mode == FILE_PRIVATE ? 0 : FS(fchmod, file, (int)mode);
    for (size_t i = 0; i < count && result >= 0; i++)
        result = file_write_all(file, parts[i].data, parts[i].size);
    if (result >= 0 && durable)
        result = FS(fsync, file);
    int closed = FS(close, file);
    return result < 0 ? result : closed;
}

/* Not every system can flush a folder, and the rename has happened either way. */
static void flush_folder(const char *folder) {
    uv_fs_t request;
    uv_file file = FS(open, folder, UV_FS_O_RDONLY, 0);
    if (file < 0)
        return;
    FS(fsync, file);
    file_close(file);
}

hearth_status file_replace_parts(const char *path, const file_part *parts, size_t count, unsigned mode, bool durable,
                                 hearth_error *error) {
    char *folder = path_parent(path);
    char *pattern = path_join(folder, FILE_TEMPORARY_MARK "XXXXXX");
    uv_fs_t made;
    uv_fs_t request;
    int result = uv_fs_mkstemp(NULL, &made, pattern, NULL);
    if (result >= 0) {
        result = fill_and_close(result, parts, count, mode, durable);
        if (result >= 0)
            result = os_rename(made.path, path);
        if (result < 0)
            FS(unlink, made.path);
        else if (durable)
            flush_folder(folder);
    }
    uv_fs_req_cleanup(&made);
    free(pattern);
    free(folder);
    return result < 0 ? FAIL_SYSTEM(error, result, "cannot write %s", path) : HEARTH_OK;
}

hearth_status file_replace(const char *path, const void *data, size_t size, unsigned mode, hearth_error *error) {
    return file_replace_parts(path, &(file_part){data, size}, 1, mode, true, error);
}

hearth_status file_rename(const char *from, const char *to, hearth_error *error) {
    int result = os_rename(from, to);
    return result < 0 ? FAIL_SYSTEM(error, result, "cannot move %s to %s", from, to) : HEARTH_OK;
}

static hearth_status empty_folder(const char *path, hearth_error *error) {
    string_list names = {0};
    hearth_status status = folder_list(path, &names, error);
    for (size_t i = 0; i < names.count && status == HEARTH_OK; i++) {
        char *child = path_join(path, names.items[i]);
        status = file_remove(child, error);
        free(child);
    }
    string_list_free(&names);
    return status;
}

hearth_status file_remove(const char *path, hearth_error *error) {
    uv_fs_t request;
    bool is_folder = file_lstat(path).kind == FILE_FOLDER;
    if (is_folder)
        TRY(empty_folder(path, error));
    int result = is_folder ? FS(rmdir, path) : FS(unlink, path);
    return result < 0 && result != UV_ENOENT ? FAIL_SYSTEM(error, result, "cannot remove %s", path) : HEARTH_OK;
}

hearth_status folder_make(const char *path, hearth_error *error) {
    if (file_stat(path).kind == FILE_FOLDER)
        return HEARTH_OK;
    char *parent = path_parent(path);
    hearth_status status = text_equals(parent, path) ? HEARTH_OK : folder_make(parent, error);
    free(parent);
    TRY(status);
    uv_fs_t request;
    int result = FS(mkdir, path, 0700);
    if (result < 0 && file_stat(path).kind != FILE_FOLDER)
        return FAIL_SYSTEM(error, result, "cannot make the folder %s", path);
    return HEARTH_OK;
}

hearth_status folder_list(const char *path, string_list *names, hearth_error *error) {
    uv_fs_t request;
    uv_dirent_t entry;
    int result = uv_fs_scandir(NULL, &request, path, 0, NULL);
    while (uv_fs_scandir_next(&request, &entry) == 0)
        LIST_PUSH(names, xstrdup(entry.name));
    uv_fs_req_cleanup(&request);
    return result < 0 ? FAIL_SYSTEM(error, result, "cannot list %s", path) : HEARTH_OK;
}
