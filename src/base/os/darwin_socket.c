/* Untested: this has only been compiled. */
#include "base/os/posix_socket.h"

#include "base/path.h"
#include "base/peer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

const char descriptor_folder[] = "/dev/fd";

/* Sets the current folder of this thread alone, or undoes that with -1. macOS has had it since 10.12, in no header. */
int pthread_fchdir_np(int folder);

/* An address holds about 100 bytes, so the socket is named from within its folder. */
uv_file socket_open_at(const char *path, socket_attach_fn attach) {
    char *parent = path_parent(path);
    int folder = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = folder < 0 ? -errno : 0;
    free(parent);
    if (folder < 0)
        return result;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path_name(path));
    int endpoint = socket(AF_UNIX, SOCK_STREAM, 0);
    bool attached = endpoint >= 0 && fcntl(endpoint, F_SETFD, FD_CLOEXEC) == 0 &&
                    fcntl(endpoint, F_SETFL, O_NONBLOCK) == 0 && pthread_fchdir_np(folder) == 0 &&
                    attach(endpoint, &address) == 0;
    result = attached ? endpoint : -errno;
    pthread_fchdir_np(-1);
    if (!attached && endpoint >= 0)
        close(endpoint);
    close(folder);
    return result;
}

bool local_socket_peer_is_own_user(uv_os_fd_t socket) {
    uid_t user = 0;
    gid_t group = 0;
    return getpeereid(socket, &user, &group) == 0 && user == geteuid();
}

bool socket_peer_left(uv_os_sock_t socket) {
    struct pollfd watch = {.fd = socket, .events = POLLIN};
    return poll(&watch, 1, 0) > 0 && (watch.revents & (POLLHUP | POLLERR | POLLNVAL));
}
