#include "base/os/windows.h"

#include "base/file.h"

/* Virus scanners and indexers hold a new file for a moment, without sharing it. */
enum { RENAME_TRIES = 20, RENAME_PAUSE_MS = 10 };

static FILE_RENAME_INFO *rename_order(const wchar_t *to, DWORD *size) {
    DWORD room = GetFullPathNameW(to, 0, NULL, NULL);
    *size = (DWORD)(sizeof(FILE_RENAME_INFO) + room * sizeof *to);
    FILE_RENAME_INFO *order = xcalloc(*size, 1);
    order->Flags = FILE_RENAME_FLAG_REPLACE_IF_EXISTS | FILE_RENAME_FLAG_POSIX_SEMANTICS;
    order->FileNameLength = (DWORD)(GetFullPathNameW(to, room, order->FileName, NULL) * sizeof *to);
    return order;
}

/* MoveFileEx, which libuv calls, cannot replace a file that is open. This can, but not on FAT or most shares. */
static bool rename_over_readers(const char *from, const char *to) {
    wchar_t *native_from = os_native_path(from), *native_to = os_native_path(to);
    DWORD size = 0;
    FILE_RENAME_INFO *order = rename_order(native_to, &size);
    HANDLE file = CreateFileW(native_from, DELETE, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                              OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT, NULL);
    bool renamed = file != INVALID_HANDLE_VALUE && SetFileInformationByHandle(file, FileRenameInfoEx, order, size);
    if (file != INVALID_HANDLE_VALUE)
        CloseHandle(file);
    free(order);
    free(native_to);
    free(native_from);
    return renamed;
}

int os_rename(const char *from, const char *to) {
    for (unsigned tries = 1;; tries++) {
        uv_fs_t request;
        int result = uv_fs_rename(NULL, &request, from, to, NULL);
        uv_fs_req_cleanup(&request);
        if (result != UV_EPERM && result != UV_EBUSY)
            return result;
        if (rename_over_readers(from, to))
            return 0;
        if (tries == RENAME_TRIES)
            return result;
        uv_sleep(tries * RENAME_PAUSE_MS);
    }
}

hearth_status os_lock(const char *path, bool wait, uv_file *lock, hearth_error *error) {
    uv_fs_t request;
    *lock = uv_fs_open(NULL, &request, path, UV_FS_O_RDWR | UV_FS_O_CREAT, FILE_PRIVATE, NULL);
    uv_fs_req_cleanup(&request);
    if (*lock < 0)
        return FAIL_SYSTEM(error, *lock, "cannot open %s", path);
    DWORD flags = LOCKFILE_EXCLUSIVE_LOCK | (wait ? 0 : LOCKFILE_FAIL_IMMEDIATELY);
    if (LockFileEx(uv_get_osfhandle(*lock), flags, 0, 1, 0, &(OVERLAPPED){0}))
        return HEARTH_OK;
    int reason = windows_last_error();
    file_close(*lock);
    *lock = -1;
    return reason == UV_EBUSY ? FAIL(error, HEARTH_BUSY, "another process holds %s", path)
                              : FAIL_SYSTEM(error, reason, "cannot lock %s", path);
}

const void *os_map(uv_file file, size_t size) {
    HANDLE mapping = CreateFileMappingW(uv_get_osfhandle(file), NULL, PAGE_READONLY, 0, 0, NULL);
    if (!mapping)
        return NULL;
    void *data = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, size);
    CloseHandle(mapping);
    if (data)
        PrefetchVirtualMemory(GetCurrentProcess(), 1, &(WIN32_MEMORY_RANGE_ENTRY){data, size}, 0);
    return data;
}

void os_unmap(const void *data, size_t size) {
    (void)size;
    UnmapViewOfFile(data);
}
