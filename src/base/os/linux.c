#include "base/os.h"

#include "base/file.h"
#include "base/path.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>

const char os_name[] = "linux";
const char os_module_suffix[] = ".so";
const char os_path_separators[] = "/";

const char *os_arch(void) {
#ifdef __aarch64__
    return "arm64";
#else
    return "x86_64";
#endif
}

size_t os_path_root_size(const char *path) { return path[0] == '/'; }

char *os_own_binary(void) {
    Dl_info found;
    struct link_map *module = NULL;
    bool is_library = dladdr1(os_name, &found, (void **)&module, RTLD_DL_LINKMAP) && module->l_name[0] != '\0';
    char *path = NULL;
    if (is_library && path_resolve(module->l_name, &path, NULL) == HEARTH_OK)
        return path;
    char program[4096] = "";
    size_t size = sizeof program;
    uv_exepath(program, &size);
    return xmemdup(program, size);
}

static int add_library(struct dl_phdr_info *library, size_t size, void *paths) {
    (void)size;
    char *path = NULL;
    if (path_is_absolute(library->dlpi_name) && path_resolve(library->dlpi_name, &path, NULL) == HEARTH_OK)
        LIST_PUSH((string_list *)paths, path);
    return 0;
}

void os_loaded_libraries(string_list *paths) { dl_iterate_phdr(add_library, paths); }

/* The lowest-numbered hardware thread of the core that this one is on. */
static size_t core_of(size_t cpu) {
    char *path = xformat("/sys/devices/system/cpu/cpu%zu/topology/thread_siblings_list", cpu);
    buffer siblings = {0};
    size_t core = file_read(path, 64 * KIB, &siblings, NULL) ? cpu : strtoul(buffer_text(&siblings), NULL, 10);
    buffer_free(&siblings);
    free(path);
    return core;
}

unsigned os_physical_cores(void) {
    cpu_set_t allowed;
    cpu_set_t cores;
    CPU_ZERO(&cores);
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return uv_available_parallelism();
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(core_of(cpu), &cores);
    /* libuv's count honours a cgroup's CPU quota. */
    return MAX(1, MIN((unsigned)CPU_COUNT(&cores), uv_available_parallelism()));
}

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
