#include "node/channel.h"

#include "base/local_socket.h"
#include "session/session.h"

/* With the mutex held. The node sends a task only after the last has ended, so a cancel means the newest. */
static void cancel_newest(channel *self) {
    if (self->next.size) {
        self->next_cancelled = true;
        return;
    }
    self->cancelled = true;
    if (self->session)
        hearth_session_cancel(self->session);
}

static void accept_message(channel *self, wire_message message) {
    uv_mutex_lock(&self->mutex);
    if (wire_is(message, "cancel")) {
        cancel_newest(self);
    } else {
        buffer_append(&self->next, message.line, message.size);
        uv_cond_signal(&self->arrived);
    }
    uv_mutex_unlock(&self->mutex);
}

static void read_until_exit(channel *self, wire_reader *reader) {
    while (local_socket_receive(WIRE_WORKER_CHANNEL, &reader->bytes, -1) > 0) {
        wire_message message;
        while (wire_next(reader, &message)) {
            if (wire_is(message, "exit"))
                return;
            accept_message(self, message);
        }
    }
}

static void read_channel(void *argument) {
    channel *self = argument;
    wire_reader reader = {0};
    read_until_exit(self, &reader);
    buffer_free(&reader.bytes);
    uv_mutex_lock(&self->mutex);
    buffer_free(&self->next);
    cancel_newest(self);
    self->ended = true;
    uv_cond_signal(&self->arrived);
    uv_mutex_unlock(&self->mutex);
}

hearth_status channel_open(channel *self, hearth_error *error) {
    if (!local_socket_peer_is_own_user(uv_get_osfhandle(WIRE_WORKER_CHANNEL)))
        return FAIL(error, HEARTH_INVALID, "only the node starts workers");
    local_socket_keep_from_children(WIRE_WORKER_CHANNEL);
    int result = uv_mutex_init(&self->mutex);
    if (result == 0 && (result = uv_cond_init(&self->arrived)) == 0 &&
        (result = uv_thread_create(&self->reader, read_channel, self)) == 0)
        result = uv_thread_detach(&self->reader);
    return result < 0 ? FAIL_SYSTEM(error, result, "cannot start a thread") : HEARTH_OK;
}

void channel_set_session(channel *self, hearth_session *session) {
    uv_mutex_lock(&self->mutex);
    self->session = session;
    uv_mutex_unlock(&self->mutex);
}

bool channel_take(channel *self, uint64_t timeout_ms, buffer *line) {
    uv_mutex_lock(&self->mutex);
    if (!self->next.size && !self->ended)
        uv_cond_timedwait(&self->arrived, &self->mutex, timeout_ms * 1000000);
    *line = self->next;
    self->next = (buffer){0};
    self->cancelled = self->next_cancelled;
    self->next_cancelled = false;
    if (self->session)
        session_clear_cancel(self->session);
    bool goes_on = !self->ended;
    uv_mutex_unlock(&self->mutex);
    return goes_on;
}

void channel_send(const char *kind, const json_t *object) {
    buffer line = {0};
    wire_append(&line, kind, object);
    int64_t result = 0;
    for (size_t sent = 0; sent < line.size && result >= 0; sent += (size_t)result)
        result = local_socket_send(WIRE_WORKER_CHANNEL, line.data + sent, line.size - sent, -1);
    buffer_free(&line);
}
