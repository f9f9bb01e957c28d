#include "base/os.h"

#include "base/file.h"
#include "base/path.h"

#include <dlfcn.h>
#include <link.h>
#include <sched.h>

const char os_name[] = "linux";
const char os_module_suffix[] = ".so";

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
