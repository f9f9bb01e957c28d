/* What differs between operating systems and is not in libuv. Each system has one file in os/. */
#pragma once

#include "base/memory.h"

#include <uv.h>

extern const char os_name[];
extern const char os_module_suffix[];
extern const char os_path_separators[];
const char *os_arch(void);

/* The length of the root that starts an absolute path, else 0. */
size_t os_path_root_size(const char *path);
/* The program or library that holds this code. */
NEVER_NULL char *os_own_binary(void);
/* Appends the paths of the libraries that this process has loaded. */
void os_loaded_libraries(string_list *paths);
/* The cores that this process may use, with sibling hardware threads counted once. */
unsigned os_physical_cores(void);

/* Takes the exclusive lock at `path`, making the file. Closing `lock`, or the process ending, releases it.
 * HEARTH_BUSY if it is held and `wait` is false. */
hearth_status os_lock(const char *path, bool wait, uv_file *lock, hearth_error *error);

/* Maps `size` bytes of a file for reading; NULL on failure. The file must not shrink meanwhile. */
const void *os_map(uv_file file, size_t size);
void os_unmap(const void *data, size_t size);
