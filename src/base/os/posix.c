#include "base/os.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

#ifndef MAP_POPULATE
#define MAP_POPULATE 0
#endif

const char os_program_suffix[] = "";
const char os_path_separators[] = "/";
const bool os_watches_whole_trees = false;

size_t os_path_root_size(const char *path) { return path[0] == '/'; }

bool os_name_is_plain(const char *name) { return !strchr(name, '/'); }

void *os_native_path(const char *path) { return xstrdup(path); }

void os_fix_library_search(void) {}

int os_library_open(const char *path, uv_lib_t *library) { return uv_dlopen(path, library); }

int os_signal_of_exit(int64_t exit_code, int signal) {
    (void)exit_code;
    return signal;
}

int os_rename(const char *from, const char *to) { return rename(from, to) == 0 ? 0 : -errno; }

hearth_status os_lock(const char *path, bool wait, uv_file *lock, hearth_error *error) {
    *lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, FILE_PRIVATE);
    if (*lock < 0)
        return FAIL_SYSTEM(error, -errno, "cannot open %s", path);
    while (flock(*lock, LOCK_EX | (wait ? 0 : LOCK_NB)) != 0) {
        int reason = errno;
        if (reason == EINTR)
            continue;
        file_close(*lock);
        *lock = -1;
        return reason == EWOULDBLOCK ? FAIL(error, HEARTH_BUSY, "another process holds %s", path)
                                     : FAIL_SYSTEM(error, -reason, "cannot lock %s", path);
    }
    return HEARTH_OK;
}

const void *os_map(uv_file file, size_t size) {
    void *data = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
    return data == MAP_FAILED ? NULL : data;
}

void os_unmap(const void *data, size_t size) { munmap((void *)data, size); }
