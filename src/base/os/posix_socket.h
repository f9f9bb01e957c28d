/* What posix_socket.c needs of each system. */
#pragma once

#include "base/local_socket.h"

#include <sys/un.h>

/* Lists this process's descriptors. */
extern const char descriptor_folder[];

/* Binds or connects; 0 or -1, with errno. */
typedef int (*socket_attach_fn)(int endpoint, const struct sockaddr_un *address);
/* A new non-blocking socket, attached to a path of any length; or a libuv error code. */
uv_file socket_open_at(const char *path, socket_attach_fn attach);
