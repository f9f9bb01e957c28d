/* Files and folders, through libuv so that UTF-8 paths work everywhere. */
#pragma once

#include "base/buffer.h"
#include "base/hash.h"

#include <uv.h>

typedef enum file_kind { FILE_ABSENT, FILE_REGULAR, FILE_FOLDER, FILE_LINK, FILE_SPECIAL } file_kind;

typedef struct file_info {
    file_kind kind;
    unsigned mode; /* the permission bits */
    uint64_t size, inode;
    int64_t modified_ns, changed_ns;
} file_info;

file_info file_stat(const char *path);
/* Describes a link itself. */
file_info file_lstat(const char *path);
/* Differs once the file has been written to, replaced or removed. */
digest file_stamp(const file_info *info);

/* Opens a regular file for reading; anything else, such as a pipe, is refused without waiting. */
hearth_status file_open(const char *path, uv_file *file, uint64_t *size, hearth_error *error);
void file_close(uv_file file);
/* These two return a libuv error code below 0. `offset` -1 is the file's position. A read is short only at the end. */
int64_t file_read_at(uv_file file, void *data, size_t size, int64_t offset);
int file_write_all(uv_file file, const void *data, size_t size);

/* Appends a regular file; HEARTH_TOO_LARGE past `limit` bytes. */
hearth_status file_read(const char *path, uint64_t limit, buffer *out, hearth_error *error);
/* The same for what is left of an open stream, such as standard input. */
hearth_status file_read_stream(uv_file file, const char *name, uint64_t limit, buffer *out, hearth_error *error);
typedef hearth_status (*file_block_fn)(const char *data, size_t size, void *context, hearth_error *error);
/* Passes a file on in blocks of a fixed size. */
hearth_status file_read_blocks(const char *path, file_block_fn take, void *context, hearth_error *error);

typedef struct file_part {
    const void *data;
    size_t size;
} file_part;

#define FILE_PRIVATE 0600U
#define FILE_TEMPORARY_MARK ".hearth-tmp-"
/* Replaces a file atomically: a crash or a failure leaves the old content or the new. A crash may also leave a
 * sibling whose name starts with FILE_TEMPORARY_MARK. `durable` waits until it would survive a power cut. */
hearth_status file_replace_parts(const char *path, const file_part *parts, size_t count, unsigned mode, bool durable,
                                 hearth_error *error);
/* Durably. */
hearth_status file_replace(const char *path, const void *data, size_t size, unsigned mode, hearth_error *error);

hearth_status file_rename(const char *from, const char *to, hearth_error *error);
/* Removes a file, or a folder with all in it, and follows no link. An absent one is no failure. */
hearth_status file_remove(const char *path, hearth_error *error);
/* Makes the missing folders of the path, for this user alone. */
hearth_status folder_make(const char *path, hearth_error *error);
/* Appends the names in a folder, sorted. */
hearth_status folder_list(const char *path, string_list *names, hearth_error *error);
