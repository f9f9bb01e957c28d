#include "base/os/windows.h"

#include "base/path.h"

#include <psapi.h>
#include <signal.h>

const char os_name[] = "windows";
const char os_module_suffix[] = ".dll";
const char os_program_suffix[] = ".exe";
const bool os_watches_whole_trees = true;

enum { LONGEST_PATH = 32768 };

char *windows_utf8(const wchar_t *text) {
    if (!text)
        return NULL;
    size_t size = uv_utf16_length_as_wtf8(text, -1);
    char *converted = xcalloc(size + 1, 1);
    uv_utf16_to_wtf8(text, -1, &converted, &size);
    return converted;
}

void os_fix_library_search(void) { SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_DEFAULT_DIRS); }

int os_library_open(const char *path, uv_lib_t *library) {
    wchar_t *native = os_native_path(path);
    *library = (uv_lib_t){
        LoadLibraryExW(native, NULL, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS), NULL};
    DWORD reason = GetLastError();
    free(native);
    if (library->handle)
        return 0;
    char *message =
        reason == ERROR_MOD_NOT_FOUND
            ? xformat("%s needs a DLL that is missing, such as those of Microsoft's Visual C++ Redistributable", path)
            : xformat("%s gave Windows error %lu", path, reason);
    /* Where uv_dlerror finds it, and as uv_dlclose frees it. */
    if ((library->errmsg = LocalAlloc(LMEM_FIXED, strlen(message) + 1)))
        memcpy(library->errmsg, message, strlen(message) + 1);
    free(message);
    return -1;
}

static char *module_path(HMODULE module) {
    wchar_t *native = xcalloc(LONGEST_PATH, sizeof *native);
    GetModuleFileNameW(module, native, LONGEST_PATH);
    char *named = windows_utf8(native);
    char *path = NULL;
    free(native);
    if (path_resolve(named, &path, NULL) != HEARTH_OK)
        return named;
    free(named);
    return path;
}

char *os_own_binary(void) {
    HMODULE module = NULL;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                       (const void *)os_name, &module);
    return module_path(module);
}

void os_loaded_libraries(string_list *paths) {
    HMODULE modules[1024];
    DWORD size = 0;
    EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &size);
    /* The first is the program. */
    for (size_t i = 1; i < MIN(size, sizeof modules) / sizeof(HMODULE); i++)
        LIST_PUSH(paths, module_path(modules[i]));
}

void windows_cores(core_list *cores) {
    DWORD size = 0;
    GetLogicalProcessorInformationEx(RelationProcessorCore, NULL, &size);
    char *records = xcalloc(size, 1);
    if (!GetLogicalProcessorInformationEx(RelationProcessorCore, (void *)records, &size))
        size = 0;
    for (DWORD at = 0; at < size;) {
        const SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX *record = (const void *)(records + at);
        LIST_PUSH(cores, record->Processor);
        at += record->Size;
    }
    free(records);
}

unsigned os_physical_cores(void) {
    /* A process that spans several groups of 64 threads has no mask, and may use them all. */
    DWORD_PTR allowed = 0, all = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    core_list cores = {0};
    windows_cores(&cores);
    unsigned count = 0;
    for (size_t i = 0; i < cores.count; i++)
        count += allowed == all || (cores.items[i].GroupMask[0].Mask & allowed);
    free(cores.items);
    return count ? count : uv_available_parallelism();
}

/* A process that an exception or Ctrl-C ends exits with that status, whose top bits say "error" and "system". */
int os_signal_of_exit(int64_t exit_code, int signal) {
    DWORD status = (DWORD)exit_code;
    if (signal || status >> 28 != 0xC)
        return signal;
    return status == STATUS_CONTROL_C_EXIT        ? SIGINT
           : status == STATUS_ILLEGAL_INSTRUCTION ? SIGILL
           : status == STATUS_ACCESS_VIOLATION    ? SIGSEGV
                                                  : SIGABRT;
}
