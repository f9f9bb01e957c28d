/* What libuv does not offer for a connected socket that another library owns. */
#pragma once

#include <stdbool.h>
#include <uv.h>

/* Whether the other side has closed it. Reads nothing and does not wait. */
bool socket_peer_left(uv_os_sock_t socket);
/* Ends our side and discards input until the peer closes or the time is up. Closing with unread input would reset
 * the connection, and the peer would lose our last words. */
void socket_linger(uv_os_sock_t socket, int milliseconds);
