/* One of the node's connections, to a client or a worker. Sending never waits, and never calls back. */
#pragma once

#include "node/wire.h"

#include <uv.h>

typedef struct node_link {
    uv_pipe_t pipe;
    wire_reader reader;
    void *owner;
    void (*on_message)(void *owner, wire_message message);
    /* Called once, after link_close or the peer's end. The link may be freed then. */
    void (*on_closed)(void *owner);
    /* Optional: called instead of closing when a line passes NODE_MAX_MESSAGE. The rest is not read. */
    void (*on_overflow)(void *owner);
    size_t pending_writes;
    bool finishing;
} node_link;

/* Set the owner and the callbacks first. Connect the pipe between these two calls. */
void link_init(node_link *link, uv_loop_t *loop);
void link_start(node_link *link);

/* A peer that has left NODE_MAX_MESSAGE bytes unread is dropped. */
void link_relay(node_link *link, wire_message message);
void link_send(node_link *link, const char *kind, const json_t *object);
/* Stops reading, and closes once all is sent. */
void link_finish(node_link *link);
void link_close(node_link *link);
