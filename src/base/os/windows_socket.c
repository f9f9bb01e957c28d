/* All users share one folder of pipe names. So each listener takes a random name, which nobody can claim before it,
 * and leaves that in a file. */
#include "base/local_socket.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/os/windows.h"
#include "base/text.h"

#include <fcntl.h>
#include <io.h>
#include <sddl.h>

#define PIPE_PREFIX "\\\\.\\pipe\\hearth-"

enum { BLOCK_SIZE = 64 * 1024, HIGHEST_HANDLE = 0x4000 };

/* An elevated process counts as another user, or any program of its owner's could work through it. */
typedef struct account {
    TOKEN_USER user;
    char room_for_id[SECURITY_MAX_SID_SIZE];
    TOKEN_ELEVATION elevation;
} account;

static bool account_of(HANDLE process, account *found) {
    HANDLE token = NULL;
    DWORD size = 0;
    if (!OpenProcessToken(process, TOKEN_QUERY, &token))
        return false;
    bool known = GetTokenInformation(token, TokenUser, found, offsetof(account, elevation), &size) &&
                 GetTokenInformation(token, TokenElevation, &found->elevation, sizeof found->elevation, &size);
    CloseHandle(token);
    return known;
}

/* By default everyone may open a pipe for reading, from other machines too. */
static int admit_own_user(HANDLE pipe) {
    account own;
    char *id = NULL;
    if (!account_of(GetCurrentProcess(), &own) || !ConvertSidToStringSidA(own.user.User.Sid, &id))
        return windows_last_error();
    char *rules = xformat("D:P(D;;GA;;;NU)(A;;GA;;;%s)", id);
    PSECURITY_DESCRIPTOR security = NULL;
    bool set = ConvertStringSecurityDescriptorToSecurityDescriptorA(rules, SDDL_REVISION_1, &security, NULL) &&
               SetKernelObjectSecurity(pipe, DACL_SECURITY_INFORMATION, security);
    int result = set ? 0 : windows_last_error();
    LocalFree(security);
    LocalFree(id);
    free(rules);
    return result;
}

int local_socket_listen(const char *path, uv_pipe_t *listener, uv_connection_cb on_connection) {
    digest secret = {0};
    uv_os_fd_t pipe = NULL;
    int result = uv_random(NULL, NULL, &secret, sizeof secret, 0, NULL);
    char *name = xformat(PIPE_PREFIX "%s", digest_text(secret).text);
    if (result == 0 && (result = uv_pipe_bind(listener, name)) == 0 &&
        (result = uv_fileno((uv_handle_t *)listener, &pipe)) == 0 && (result = admit_own_user(pipe)) == 0)
        result = uv_listen((uv_stream_t *)listener, SOMAXCONN, on_connection);
    file_part content = {name + strlen(PIPE_PREFIX), strlen(name) - strlen(PIPE_PREFIX)};
    if (result == 0 && file_replace_parts(path, &content, 1, FILE_PRIVATE, false, NULL) != HEARTH_OK)
        result = UV_EIO;
    free(name);
    return result;
}

static uv_file open_pipe(const char *name) {
    /* The listener may learn who this is, and not act as them. */
    HANDLE pipe = CreateFileA(name, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
                              FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION, NULL);
    if (pipe == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_PIPE_BUSY ? UV_EAGAIN : windows_last_error();
    uv_file file = _open_osfhandle((intptr_t)pipe, _O_NOINHERIT);
    if (file < 0)
        CloseHandle(pipe);
    return file < 0 ? UV_EMFILE : file;
}

uv_file local_socket_connect(const char *path) {
    buffer secret = {0};
    bool is_named = file_read(path, KIB, &secret, NULL) == HEARTH_OK &&
                    strspn(buffer_text(&secret), "0123456789abcdef") == secret.size;
    char *name = xformat(PIPE_PREFIX "%s", buffer_text(&secret));
    uv_file socket = is_named ? open_pipe(name) : UV_ENOENT;
    free(name);
    buffer_free(&secret);
    return socket;
}

bool local_socket_peer_is_own_user(uv_os_fd_t socket) {
    DWORD kind = 0;
    ULONG id = 0;
    if (!GetNamedPipeInfo(socket, &kind, NULL, NULL, NULL) ||
        !(kind & PIPE_SERVER_END ? GetNamedPipeClientProcessId : GetNamedPipeServerProcessId)(socket, &id))
        return false;
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, id);
    if (!process)
        return false;
    account own, peer;
    bool is_own = account_of(GetCurrentProcess(), &own) && account_of(process, &peer) &&
                  EqualSid(own.user.User.Sid, peer.user.User.Sid) &&
                  !own.elevation.TokenIsElevated == !peer.elevation.TokenIsElevated;
    CloseHandle(process);
    return is_own;
}

void local_socket_keep_from_children(uv_file socket) {
    SetHandleInformation(uv_get_osfhandle(socket), HANDLE_FLAG_INHERIT, 0);
}

/* Sees a transfer to its end, which is a cancel after `timeout_ms`. `is_done` is what the call that began it gave. */
static int64_t await_transfer(HANDLE pipe, OVERLAPPED *transfer, bool is_done, int timeout_ms) {
    DWORD moved = 0;
    bool began = is_done || GetLastError() == ERROR_IO_PENDING;
    if (began && WaitForSingleObject(transfer->hEvent, timeout_ms < 0 ? INFINITE : (DWORD)timeout_ms) == WAIT_TIMEOUT)
        CancelIoEx(pipe, transfer);
    DWORD reason = began && GetOverlappedResult(pipe, transfer, &moved, TRUE) ? 0 : GetLastError();
    CloseHandle(transfer->hEvent);
    if (reason == ERROR_OPERATION_ABORTED)
        return UV_ETIMEDOUT;
    return reason ? uv_translate_sys_error((int)reason) : (int64_t)moved;
}

int64_t local_socket_send(uv_file socket, const char *data, size_t size, int timeout_ms) {
    (void)timeout_ms;
    HANDLE pipe = uv_get_osfhandle(socket);
    OVERLAPPED transfer = {.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)};
    return await_transfer(pipe, &transfer, WriteFile(pipe, data, (DWORD)MIN(size, BLOCK_SIZE), NULL, &transfer), -1);
}

int64_t local_socket_receive(uv_file socket, buffer *out, int timeout_ms) {
    HANDLE pipe = uv_get_osfhandle(socket);
    OVERLAPPED transfer = {.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)};
    char *room = buffer_reserve(out, BLOCK_SIZE);
    int64_t result = await_transfer(pipe, &transfer, ReadFile(pipe, room, BLOCK_SIZE, NULL, &transfer), timeout_ms);
    buffer_resize(out, out->size + (size_t)MAX(result, 0));
    return result;
}

void local_socket_survive_closed_peers(void) {}

/* A new process gets every inheritable handle of its parent, and Windows has no call that lists them. What this
 * process opened itself is not inheritable. */
void close_inherited_descriptors(void) {
    for (uintptr_t number = 4; number <= HIGHEST_HANDLE; number += 4) {
        HANDLE handle = (HANDLE)number;
        DWORD flags = 0;
        bool is_standard = false;
        for (uv_file stream = 0; stream <= 2; stream++)
            is_standard |= handle == uv_get_osfhandle(stream);
        if (!is_standard && GetHandleInformation(handle, &flags) && flags == HANDLE_FLAG_INHERIT)
            CloseHandle(handle);
    }
}
