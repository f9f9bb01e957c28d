#include "base/peer.h"

#include "base/clock.h"

bool socket_peer_left(uv_os_sock_t socket) {
    WSAPOLLFD watch = {.fd = socket, .events = POLLRDNORM};
    return WSAPoll(&watch, 1, 0) > 0 && (watch.revents & (POLLHUP | POLLERR | POLLNVAL));
}

void socket_linger(uv_os_sock_t socket, int milliseconds) {
    WSAPOLLFD watch = {.fd = socket, .events = POLLRDNORM};
    double deadline = clock_ms() + milliseconds;
    char discarded[16384];
    shutdown(socket, SD_SEND);
    for (int left = milliseconds; left > 0; left = (int)(deadline - clock_ms()))
        if (WSAPoll(&watch, 1, left) <= 0 || recv(socket, discarded, sizeof discarded, 0) <= 0)
            return;
}
