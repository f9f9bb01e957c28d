#include "base/local_socket.h"

#include "base/file.h"
#include "base/os/posix_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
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

int local_socket_listen(const char *path, uv_pipe_t *listener, uv_connection_cb on_connection) {
    int result = socket_open_at(path, bind_and_listen);
    if (result >= 0 && (result = uv_pipe_open(listener, result)) == 0)
        result = uv_listen((uv_stream_t *)listener, SOMAXCONN, on_connection);
    return result;
}

uv_file local_socket_connect(const char *path) { return socket_open_at(path, connect_to); }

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
    folder_list(descriptor_folder, &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        int descriptor = (int)strtol(names.items[i], NULL, 10);
        if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0)
            close(descriptor);
    }
    string_list_free(&names);
}
