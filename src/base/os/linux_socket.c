#include "base/os/posix_socket.h"

#include "base/path.h"
#include "base/peer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

const char descriptor_folder[] = "/proc/self/fd";

/* An address holds about 100 bytes, so the socket is named through a descriptor of its folder. */
uv_file socket_open_at(const char *path, socket_attach_fn attach) {
    char *parent = path_parent(path);
    int folder = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int result = folder < 0 ? -errno : 0;
    free(parent);
    if (folder < 0)
        return result;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/%d/%s", descriptor_folder, folder, path_name(path));
    int endpoint = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    result = endpoint >= 0 && attach(endpoint, &address) == 0 ? endpoint : -errno;
    if (result < 0 && endpoint >= 0)
        close(endpoint);
    close(folder);
    return result;
}

bool local_socket_peer_is_own_user(uv_os_fd_t socket) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

bool socket_peer_left(uv_os_sock_t socket) {
    struct pollfd watch = {.fd = socket, .events = POLLRDHUP};
    return poll(&watch, 1, 0) > 0;
}
