/* For LD_PRELOAD: makes operations on the files under the folder $FAULT_FOLDER fail.
 *
 * $FAULT_CONTROL names a file of `struct control`, which every process maps. So the count runs over a client, its
 * node and its workers together, and a test can change the fault while they run. tests/support/faults.py drives it. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum fault { FAULT_NONE, FAULT_FAIL_ONE, FAULT_DISK_FULL, FAULT_KILL };

static struct control {
    _Atomic int64_t fault;
    _Atomic int64_t at; /* the operation that fails or kills, or the first to find the disk full; from 1 */
    _Atomic int64_t operations, injected;
} *control;
static const char *folder;

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

__attribute__((constructor)) static void map_control(void) {
    const char *path = getenv("FAULT_CONTROL");
    folder = getenv("FAULT_FOLDER");
    int file = path && folder ? REAL(open)(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        return;
    void *mapped = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    control = mapped == MAP_FAILED ? NULL : mapped;
    close(file);
}

static bool path_fails(const char *path, bool needs_space) {
    if (!control || strncmp(path, folder, strlen(folder)) != 0)
        return false;
    int64_t number = ++control->operations;
    bool full = control->fault == FAULT_DISK_FULL;
    if (control->fault == FAULT_NONE || !(full ? needs_space && number >= control->at : number == control->at))
        return false;
    control->injected++;
    if (control->fault == FAULT_KILL)
        raise(SIGKILL);
    errno = full ? ENOSPC : EIO;
    return true;
}

static bool file_fails(int file, bool needs_space) {
    char link[64];
    char path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return control && file > STDERR_FILENO && readlink(link, path, sizeof path - 1) > 0 &&
           path_fails(path, needs_space);
}

#define WRAP(type, name, parameters, arguments, fails)                                                                 \
    type name parameters { return (fails) ? -1 : REAL(name) arguments; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones
#define WRAP_OPEN(name)                                                                                                \
    int name(const char *path, int flags, ...) {                                                                       \
        va_list rest;                                                                                                  \
        va_start(rest, flags);                                                                                         \
        mode_t mode = flags & (O_CREAT | O_TMPFILE) ? va_arg(rest, mode_t) : 0;                                        \
        va_end(rest);                                                                                                  \
        return path_fails(path, (flags & O_CREAT) && access(path, F_OK) != 0) ? -1 : REAL(name)(path, flags, mode);    \
    }

WRAP_OPEN(open)
WRAP_OPEN(open64)
WRAP(ssize_t, read, (int file, void *data, size_t size), (file, data, size), file_fails(file, false))
WRAP(ssize_t, pread, (int file, void *data, size_t size, off_t at), (file, data, size, at), file_fails(file, false))
WRAP(ssize_t, pread64, (int file, void *data, size_t size, off_t at), (file, data, size, at), file_fails(file, false))
WRAP(ssize_t, write, (int file, const void *data, size_t size), (file, data, size), file_fails(file, true))
WRAP(ssize_t, writev, (int file, const struct iovec *parts, int count), (file, parts, count), file_fails(file, true))
WRAP(ssize_t, pwrite, (int file, const void *data, size_t size, off_t at), (file, data, size, at),
     file_fails(file, true))
WRAP(ssize_t, pwrite64, (int file, const void *data, size_t size, off_t at), (file, data, size, at),
     file_fails(file, true))
WRAP(int, fsync, (int file), (file), file_fails(file, false))
WRAP(int, fdatasync, (int file), (file), file_fails(file, false))
WRAP(int, ftruncate, (int file, off_t size), (file, size), file_fails(file, false))
WRAP(int, ftruncate64, (int file, off_t size), (file, size), file_fails(file, false))
WRAP(int, rename, (const char *from, const char *to), (from, to), path_fails(to, false))
WRAP(int, unlink, (const char *path), (path), path_fails(path, false))
WRAP(int, mkdir, (const char *path, mode_t mode), (path, mode), path_fails(path, access(path, F_OK) != 0))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
