/* A worker's connection to the node. A thread of its own reads it, so that a cancel arrives while a task runs. */
#pragma once

#include "node/wire.h"

#include <stdatomic.h>
#include <uv.h>

typedef struct channel {
    uv_thread_t reader;
    uv_mutex_t mutex;
    uv_cond_t arrived;
    buffer next;             /* the line of the next task */
    bool next_cancelled;     /* its cancel came before it was taken */
    bool ended;              /* no task will follow */
    hearth_session *session; /* what a cancel interrupts */
    atomic_bool cancelled;   /* the task that was taken last */
} channel;

hearth_status channel_open(channel *self, hearth_error *error);
/* NULL before the session closes. */
void channel_set_session(channel *self, hearth_session *session);
/* Waits up to `timeout_ms` for a task, and leaves `line` empty if none came. False once none will. */
bool channel_take(channel *self, uint64_t timeout_ms, buffer *line);
/* For the working thread alone. It never fails: the reader notices when the node is gone. */
void channel_send(const char *kind, const json_t *object);
