/* What differs between operating systems and is not in libuv. Each system has its files in os/. */
#pragma once

#include "base/memory.h"

#include <uv.h>

extern const char os_name[];
extern const char os_module_suffix[], os_program_suffix[];
extern const char os_path_separators[];
/* One handle must watch a whole tree: a folder cannot be renamed while one below it is watched. */
extern const bool os_watches_whole_trees;

static inline const char *os_arch(void) {
#ifdef __aarch64__
    return "arm64";
#else
    return "x86_64";
#endif
}

/* The length of the root that starts an absolute path, else 0. */
size_t os_path_root_size(const char *path);
/* Whether one part of a path means a file of just that name, and no device, stream or alias of another. */
bool os_name_is_plain(const char *name);
/* As the system's own calls take it: in UTF-16 on Windows. */
NEVER_NULL void *os_native_path(const char *path);

/* For the start of a program: no library that it loads is looked for in the current folder or on the PATH. */
void os_fix_library_search(void);
/* uv_dlopen for an absolute path, with the same promise for the libraries that this one needs. */
int os_library_open(const char *path, uv_lib_t *library);
/* The program or library that holds this code. */
NEVER_NULL char *os_own_binary(void);
/* Appends the paths of the libraries that this process has loaded. */
void os_loaded_libraries(string_list *paths);
/* The cores that this process may use, with sibling hardware threads counted once. */
unsigned os_physical_cores(void);

/* The signal that ended a process, or the one that stands for its crash; else 0. */
int os_signal_of_exit(int64_t exit_code, int signal);

/* Replaces `to` atomically, even while it is being read. Gives 0 or a libuv error code. */
int os_rename(const char *from, const char *to);
/* Takes the exclusive lock at `path`, making the file. Closing `lock`, or the process ending, releases it.
 * HEARTH_BUSY if it is held and `wait` is false. */
hearth_status os_lock(const char *path, bool wait, uv_file *lock, hearth_error *error);

/* Maps `size` bytes of a file for reading; NULL on failure. The file must not shrink meanwhile. */
const void *os_map(uv_file file, size_t size);
void os_unmap(const void *data, size_t size);
