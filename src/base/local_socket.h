/* Sockets between the processes of one user. On Windows they are named pipes, and the file at the path holds the name.
 * The calls that can fail return a libuv error code below 0. */
#pragma once

#include "base/buffer.h"

#include <uv.h>

/* Both take a path of any length. Listening replaces what is at the path, and lets only this user in. */
int local_socket_listen(const char *path, uv_pipe_t *listener, uv_connection_cb on_connection);
uv_file local_socket_connect(const char *path);
bool local_socket_peer_is_own_user(uv_os_fd_t socket);
/* For one that was inherited: programs that this process starts do not get it. */
void local_socket_keep_from_children(uv_file socket);

/* Each waits up to `timeout_ms`, or for ever at -1, and gives UV_ETIMEDOUT after that. They return the bytes moved.
 * Receiving appends, and gives UV_EOF at the end. Sending to a closed peer raises no signal. On Windows, where a
 * write cannot be taken back, sending always waits. */
int64_t local_socket_send(uv_file socket, const char *data, size_t size, int timeout_ms);
int64_t local_socket_receive(uv_file socket, buffer *out, int timeout_ms);

/* For a process that serves sockets through libuv: a closed peer becomes a failed write. */
void local_socket_survive_closed_peers(void);
/* For a daemon: closes the descriptors past standard error that it inherited. */
void close_inherited_descriptors(void);
