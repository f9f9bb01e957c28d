#include "base/local_socket.h"

#include "base/file.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static int bind_and_listen(int endpoint, const struct sockaddr_un *address) {
    unlink(address->sun_path);
    bool listens = bind(endpoint, (const struct sockaddr *)address, sizeof *address) == 0 &&
                   chmod(address->sun_path, FILE_PRIVATE) == 0 && listen(endpoint, SOMAXCONN) == 0;
    return listens ? 0 : -1;
}

static int connect_to(int endpoint, const struct sockaddr_un *address) {
    return connect(endpoint, (const struct sockaddr *)address, sizeof *address);
}

/* An address holds about 100 bytes, so the socket is named through a descriptor of its folder. */
static uv_file open_at(const char *path, int (*attach)(int endpoint, const struct sockaddr_un *address)) {
    char *parent = path_parent(path);
    int folder = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int result = folder < 0 ? -errno : 0;
    free(parent);
    if (folder < 0)
        return result;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder, path_name(path));
    int endpoint = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    result = endpoint >= 0 && attach(endpoint, &address) == 0 ? endpoint : -errno;
    if (result < 0 && endpoint >= 0)
        close(endpoint);
    close(folder);
    return result;
}

int local_socket_listen(const char *path, uv_pipe_t *listener, uv_connection_cb on_connection) {
    int result = open_at(path, bind_and_listen);
    if (result >= 0 && (result = uv_pipe_open(listener, result)) == 0)
        result = uv_listen((uv_stream_t *)listener, SOMAXCONN, on_connection);
    return result;
}

uv_file local_socket_connect(const char *path) { return open_at(path, connect_to); }

bool local_socket_peer_is_own_user(uv_os_fd_t socket) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

void local_socket_keep_from_children(uv_file socket) { fcntl(socket, F_SETFD, FD_CLOEXEC); }

/* After a call that failed: 0 once it is worth repeating. A signal counts as a timeout, so that callers notice it. */
static int wait_until_ready(uv_file socket, short events, int timeout_ms) {
    if (errno != EAGAIN && errno != EINTR)
        return -errno;
    struct pollfd waiting = {.fd = socket, .events = events};
    return poll(&waiting, 1, timeout_ms) > 0 || timeout_ms < 0 ? 0 : UV_ETIMEDOUT;
}

int64_t local_socket_send(uv_file socket, const char *data, size_t size, int timeout_ms) {
    for (;;) {
        int64_t result = send(socket, data, size, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (result >= 0 || (result = wait_until_ready(socket, POLLOUT, timeout_ms)) < 0)
            return result;
    }
}

int64_t local_socket_receive(uv_file socket, buffer *out, int timeout_ms) {
    const size_t block = 256 * KIB;
    for (;;) {
        int64_t result = recv(socket, buffer_reserve(out, block), block, MSG_DONTWAIT);
        if (result >= 0) {
            buffer_resize(out, out->size + (size_t)result);
            return result ? result : UV_EOF;
        }
        if ((result = wait_until_ready(socket, POLLIN, timeout_ms)) < 0)
            return result;
    }
}

void local_socket_survive_closed_peers(void) { signal(SIGPIPE, SIG_IGN); }

/* Whatever this process opened itself is marked close-on-exec, and what it inherited cannot be. */
void close_inherited_descriptors(void) {
    string_list names = {0};
    folder_list("/proc/self/fd", &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        int descriptor = (int)strtol(names.items[i], NULL, 10);
        if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0)
            close(descriptor);
    }
    string_list_free(&names);
}
