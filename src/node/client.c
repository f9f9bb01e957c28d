#include "node/client.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/local_socket.h"
#include "base/text.h"
#include "node/launch.h"
#include "node/server.h"
#include "node/status.h"
#include "node/wire.h"

#include <stdatomic.h>

#define TICK_MS 100
#define LOCK_POLL_MS 5
/* Longer than an ending node waits for its workers. */
#define CONNECT_PATIENCE_MS 150000
#define MAX_ATTEMPTS 8

static atomic_bool hosts_node;

typedef struct call {
    const char *op;
    buffer lines;
    node_event_fn on_event;
    void *context;
    double ticked_at;
    bool heard;      /* the work has begun, so it is too late to repeat it unnoticed */
    bool may_repeat; /* the attempt came to nothing */
    json_t *result;
} call;

static hearth_status deliver(call *self, const json_t *event, hearth_error *error) {
    if (self->on_event && !self->on_event(event, self->context))
        return FAIL(error, HEARTH_CANCELLED, "the request was cancelled");
    return HEARTH_OK;
}

static hearth_status tick(call *self, hearth_error *error) {
    double now = clock_ms();
    if (now - self->ticked_at < TICK_MS - 1)
        return HEARTH_OK;
    self->ticked_at = now;
    return deliver(self, NULL, error);
}

static bool starts_node(const char *op) {
    return !text_equals(op, "status") && !text_equals(op, "stop") && !text_equals(op, "forget") &&
           !text_equals(op, "hand_over");
}

static bool node_has_run(void) {
    char *lock = node_file("lock");
    bool found = file_stat(lock).kind != FILE_ABSENT;
    free(lock);
    return found;
}

/* A node that is starting or ending holds the lock without listening. */
static hearth_status find_node_in_transit(bool *found, hearth_error *error) {
    uv_file lock = -1;
    hearth_status status = node_lock(&lock, error);
    if (status == HEARTH_OK)
        file_close(lock);
    *found = status == HEARTH_BUSY;
    return *found ? HEARTH_OK : status;
}

/* Leaves `socket` below 0 if there is no node and the op starts none. */
static hearth_status connect_at(call *self, const char *path, uv_file *socket, hearth_error *error) {
    double deadline = clock_ms() + CONNECT_PATIENCE_MS;
    for (int launches = 0; (*socket = local_socket_connect(path)) < 0;) {
        if (*socket != UV_ENOENT && *socket != UV_ECONNREFUSED && *socket != UV_EAGAIN)
            return FAIL_SYSTEM(error, *socket, "cannot reach the node at %s", path);
        if (hosts_node && *socket != UV_EAGAIN)
            return FAIL(error, HEARTH_BUSY, "the node is stopping");
        bool in_transit = false;
        if (starts_node(self->op) || node_has_run())
            TRY(find_node_in_transit(&in_transit, error));
        if (!in_transit && !starts_node(self->op))
            return HEARTH_OK;
        if (clock_ms() > deadline || launches > 4 * MAX_ATTEMPTS)
            return FAIL(error, HEARTH_BUSY, "no node answers at %s; end any stuck `hearth node` process", path);
        if (in_transit)
            uv_sleep(LOCK_POLL_MS);
        else
            TRY(launch_node(error));
        launches += !in_transit;
        TRY(tick(self, error));
    }
    return HEARTH_OK;
}

/* A node that refuses early closes its end, so a failed send still goes on to read the reason. */
static hearth_status send_request(call *self, uv_file socket, hearth_error *error) {
    for (size_t sent = 0; sent < self->lines.size;) {
        int64_t result = local_socket_send(socket, self->lines.data + sent, self->lines.size - sent, TICK_MS);
        if (result < 0 && result != UV_ETIMEDOUT)
            break;
        sent += (size_t)MAX(result, 0);
        TRY(tick(self, error));
    }
    return HEARTH_OK;
}

static hearth_status take_message(call *self, wire_message message, hearth_error *error) {
    if (wire_is(message, "result"))
        return wire_parse(message, &self->result, error);
    if (wire_is(message, "error"))
        return wire_parse_failure(message, error);
    if (wire_is(message, "retry")) {
        self->may_repeat = true;
        return FAIL(error, HEARTH_BUSY, "the node keeps being replaced; try again");
    }
    json_t *event = NULL;
    TRY(wire_parse(message, &event, error));
    self->heard |= wire_is(message, "event");
    hearth_status status = deliver(self, event, error);
    json_decref(event);
    return status;
}

static hearth_status receive_answer(call *self, uv_file socket, wire_reader *reader, hearth_error *error) {
    for (;;) {
        wire_message message;
        while (wire_next(reader, &message)) {
            TRY(take_message(self, message, error));
            if (self->result)
                return HEARTH_OK;
        }
        TRY(tick(self, error));
        int64_t result = local_socket_receive(socket, &reader->bytes, TICK_MS);
        if (result < 0 && result != UV_ETIMEDOUT) {
            self->may_repeat = !self->heard;
            return FAIL(error, HEARTH_IO, "the node ended in the middle of the request; try again");
        }
    }
}

static json_t *result_without_node(const char *op) {
    if (text_equals(op, "status"))
        return status_without_node();
    return text_equals(op, "stop") ? json_pack("{s:b}", "stopped", false) : json_object();
}

static hearth_status attempt(call *self, hearth_error *error) {
    char *path = node_file("socket");
    uv_file socket = -1;
    wire_reader reader = {0};
    hearth_status status = connect_at(self, path, &socket, error);
    if (status == HEARTH_OK && socket < 0)
        self->result = result_without_node(self->op);
    else if (status == HEARTH_OK && !local_socket_peer_is_own_user(uv_get_osfhandle(socket)))
        status = FAIL(error, HEARTH_DENIED, "the node at %s belongs to another user; use a home of your own", path);
    else if (status == HEARTH_OK && (status = send_request(self, socket, error)) == HEARTH_OK)
        status = receive_answer(self, socket, &reader, error);
    if (socket >= 0)
        file_close(socket);
    buffer_free(&reader.bytes);
    free(path);
    return status;
}

static hearth_status write_request(const json_t *request, buffer *lines, hearth_error *error) {
    json_t *header = build_stamp();
    json_object_set(header, "op", json_object_get(request, "op"));
    json_object_set(header, "target", json_object_get(request, "target"));
    wire_append(lines, "call", header);
    json_decref(header);
    wire_append(lines, "run", request);
    if (lines->size > NODE_MAX_MESSAGE)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, lines->size, NODE_MAX_MESSAGE,
                           "the request has %s, and the limit is %s", size_text(lines->size).text,
                           size_text(NODE_MAX_MESSAGE).text);
    return HEARTH_OK;
}

hearth_status node_call(const json_t *request, node_event_fn on_event, void *context, json_t **result,
                        hearth_error *error) {
    call self = {
        .op = json_text_at(request, "op", ""), .on_event = on_event, .context = context, .ticked_at = clock_ms()};
    hearth_status status = write_request(request, &self.lines, error);
    self.may_repeat = status == HEARTH_OK;
    for (int attempts = 0; self.may_repeat && attempts < MAX_ATTEMPTS; attempts++) {
        self.may_repeat = false;
        status = attempt(&self, error);
    }
    /* The workers have let go of the owner's state by now, and none of it is still on its way to disk. */
    if (status == HEARTH_OK && text_equals(self.op, "forget"))
        status = hearth_cache_forget(json_text_at(request, "owner", ""), error);
    buffer_free(&self.lines);
    if (result)
        *result = status == HEARTH_OK ? json_incref(self.result) : NULL;
    json_decref(self.result);
    return status;
}

static bool until_interrupted(const json_t *event, void *context) {
    (void)event;
    return !(*(bool (**)(void))context)();
}

hearth_status node_call_until(const json_t *request, bool (*interrupted)(void), json_t **result, hearth_error *error) {
    return node_call(request, until_interrupted, (void *)&interrupted, result, error);
}

static hearth_status take_over_lock(uv_file *lock, hearth_error *error) {
    json_t *request = json_pack("{s:s}", "op", "hand_over");
    hearth_status status = HEARTH_OK;
    while ((status = node_lock(lock, error)) == HEARTH_BUSY &&
           (status = node_call(request, NULL, NULL, NULL, error)) == HEARTH_OK)
        continue;
    json_decref(request);
    return status;
}

hearth_status node_run_foreground(node_tick_fn on_tick, void *context, hearth_error *error) {
    uv_file lock = -1;
    TRY(take_over_lock(&lock, error));
    hosts_node = true;
    return node_serve(lock, true, on_tick, context, error);
}
