#include "silicon/memory.h"

#include <windows.h>

#include <psapi.h>

static WINBOOL CALLBACK add_page_file(void *pages, ENUM_PAGE_FILE_INFORMATION *file, const wchar_t *name) {
    (void)name;
    ((ENUM_PAGE_FILE_INFORMATION *)pages)->TotalSize += file->TotalSize;
    ((ENUM_PAGE_FILE_INFORMATION *)pages)->TotalInUse += file->TotalInUse;
    return TRUE;
}

/* Windows counts the pages that it reads back together with those of mapped files, so swapping is not reported. */
system_memory system_memory_read(const char *root) {
    (void)root;
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    MEMORYSTATUSEX sizes = {.dwLength = sizeof sizes};
    ENUM_PAGE_FILE_INFORMATION pages = {0};
    bool has_sizes = GlobalMemoryStatusEx(&sizes), has_pages = EnumPageFilesW(add_page_file, &pages);
    return (system_memory){
        .total = has_sizes ? (int64_t)sizes.ullTotalPhys : -1,
        /* Nothing is overcommitted: memory that is free but promised cannot be had. */
        .available = has_sizes ? (int64_t)MIN(sizes.ullAvailPhys, sizes.ullAvailPageFile) : -1,
        .cgroup_limit = -1,
        .cgroup_available = -1,
        .swap_total = has_pages ? (int64_t)(pages.TotalSize * system.dwPageSize) : -1,
        .swap_used = has_pages ? (int64_t)(pages.TotalInUse * system.dwPageSize) : -1,
        .pages_swapped_in = -1,
        .pages_swapped_out = -1,
        .zram_capacity = -1,
        .zram_stored = -1,
        .zram_used = -1,
        .pressure = -1,
    };
}

process_memory process_memory_read(const char *root, int pid) {
    (void)root;
    /* PROCESS_MEMORY_COUNTERS_EX2, whose last fields only Windows of late 2023 and after fills in. */
    struct {
        PROCESS_MEMORY_COUNTERS_EX usual;
        SIZE_T private_working_set;
        ULONG64 shared_commit;
    } counters = {0};
    process_memory memory = {-1, -1, -1, -1};
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)pid);
    if (!process)
        return memory;
    if (GetProcessMemoryInfo(process, (PROCESS_MEMORY_COUNTERS *)&counters, sizeof counters)) {
        memory.resident = (int64_t)counters.usual.WorkingSetSize;
        memory.peak = (int64_t)counters.usual.PeakWorkingSetSize;
        memory.anonymous = counters.private_working_set ? (int64_t)counters.private_working_set : -1;
    }
    CloseHandle(process);
    return memory;
}
