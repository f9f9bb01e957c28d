#include "base/peer.h"

#include "base/clock.h"

#include <poll.h>

void socket_linger(uv_os_sock_t socket, int milliseconds) {
    struct pollfd watch = {.fd = socket, .events = POLLIN};
    double deadline = clock_ms() + milliseconds;
    char discarded[16384];
    shutdown(socket, SHUT_WR);
    for (int left = milliseconds; left > 0; left = (int)(deadline - clock_ms()))
        if (poll(&watch, 1, left) <= 0 || recv(socket, discarded, sizeof discarded, 0) <= 0)
            return;
}
