/* Starts this program again in a hidden role. */
#pragma once

#include "base/error.h"

#include <uv.h>

/* Runs `hearth node ROLE` in a session of its own, so that a terminal's Ctrl-C does not reach it. */
hearth_status launch_role(uv_loop_t *loop, uv_process_t *process, const char *role, uv_stdio_container_t *streams,
                          int stream_count, uv_exit_cb on_exit, hearth_error *error);

/* Starts a background node, and waits until some node listens or that one has left the job to another. */
hearth_status launch_node(hearth_error *error);

/* For the background node: lets go of the descriptors and the working folder of whoever started it. */
void detach_from_caller(void);
