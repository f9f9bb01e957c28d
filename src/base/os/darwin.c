/* Untested: this has only been compiled. */
#include "base/os.h"

#include "base/path.h"

#include <dlfcn.h>
#include <mach-o/dyld.h>
#include <sys/sysctl.h>

const char os_name[] = "macos";
const char os_module_suffix[] = ".dylib";

char *os_own_binary(void) {
    Dl_info found = {.dli_fname = ""};
    dladdr(os_name, &found);
    char *path = NULL;
    return path_resolve(found.dli_fname, &path, NULL) == HEARTH_OK ? path : xstrdup(found.dli_fname);
}

/* The first is the program. The system's own libraries are no files, and so are left out. */
void os_loaded_libraries(string_list *paths) {
    for (uint32_t i = 1; i < _dyld_image_count(); i++) {
        const char *name = _dyld_get_image_name(i);
        char *path = NULL;
        if (name && path_resolve(name, &path, NULL) == HEARTH_OK)
            LIST_PUSH(paths, path);
    }
}

unsigned os_physical_cores(void) {
    unsigned cores = 0;
    size_t size = sizeof cores;
    return sysctlbyname("hw.physicalcpu", &cores, &size, NULL, 0) == 0 ? cores : uv_available_parallelism();
}
