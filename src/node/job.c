/* A client's connection: its one request, from arrival to answer. Closing it cancels. */
#include "base/local_socket.h"
#include "base/text.h"
#include "node/node.h"
#include "node/worker.h"

#define MAX_HEADER_BYTES (64 * KIB)
#define MAX_QUEUED_BYTES (4 * NODE_MAX_MESSAGE)

static void set_state(job *self, job_state state) {
    uint64_t now = uv_now(&self->node->loop);
    if (self->state == JOB_QUEUED || self->state == JOB_RUNNING)
        self->node->used_at = now;
    self->state = state;
    self->changed_at = now;
    self->node->changed = true;
}

static void leave_worker(job *self) {
    for (resident *worker = self->node->residents; worker; worker = worker->next) {
        if (worker->job != self)
            continue;
        worker->job = NULL;
        resident_cancel(worker);
    }
}

static void finish(job *self) {
    leave_worker(self);
    buffer_free(&self->request);
    set_state(self, JOB_ANSWERED);
    link_finish(&self->link);
}

void job_answer(job *self, const char *kind, json_t *owned_object) {
    link_send(&self->link, kind, owned_object);
    json_decref(owned_object);
    finish(self);
}

void job_fail(job *self, const hearth_error *error) { job_answer(self, "error", json_from_error(error)); }

void job_relay_last(job *self, wire_message message) {
    link_relay(&self->link, message);
    finish(self);
}

size_t jobs_in_state(const node *self, job_state state) {
    size_t count = 0;
    for (const job *each = self->jobs; each; each = each->next)
        count += each->state == state;
    return count;
}

static hearth_status check_room(const node *self, size_t size, hearth_error *error) {
    size_t count = jobs_in_state(self, JOB_QUEUED) + jobs_in_state(self, JOB_RUNNING);
    if (count >= NODE_MAX_REQUESTS)
        return FAIL(error, HEARTH_BUSY, "the node already has %zu requests, which is its limit; try again later",
                    count);
    for (const job *each = self->jobs; each; each = each->next)
        size += each->request.size;
    if (size > MAX_QUEUED_BYTES)
        return FAIL(error, HEARTH_BUSY, "the node's requests would pass its limit of %s; try again later",
                    size_text(MAX_QUEUED_BYTES).text);
    return HEARTH_OK;
}

static void unlink_job(job *self) {
    job **place = &self->node->jobs;
    while (*place != self)
        place = &(*place)->next;
    *place = self->next;
    self->next = NULL;
}

static void append_job(job *self) {
    job **place = &self->node->jobs;
    while (*place)
        place = &(*place)->next;
    *place = self;
}

static hearth_status enqueue(job *self, wire_message request, hearth_error *error) {
    const json_t *target = json_object_get(self->header, "target");
    if (target && !json_is_object(target))
        return FAIL(error, HEARTH_INVALID, "\"target\" must be an object");
    TRY(check_room(self->node, request.size, error));
    buffer canonical = {0};
    if (target)
        json_append_to(&canonical, target, JSON_COMPACT | JSON_SORT_KEYS);
    else
        buffer_puts(&canonical, "{}");
    self->target = buffer_take(&canonical);
    node_refresh_settings(self->node);
    self->route = json_incref(route_find(self->node, self->target));
    buffer_append(&self->request, request.line, request.size);
    unlink_job(self);
    append_job(self);
    set_state(self, JOB_QUEUED);
    return HEARTH_OK;
}

static hearth_status start_forgetting(job *self, wire_message message, hearth_error *error) {
    json_t *request = NULL;
    TRY(wire_parse(message, &request, error));
    json_t *owner = json_object_get(request, "owner");
    bool named = json_string_length(owner) > 0;
    for (resident *worker = self->node->residents; worker && named; worker = worker->next)
        if (worker->state >= RESIDENT_READY)
            json_array_append(worker->to_forget, owner);
    json_decref(request);
    if (!named)
        return FAIL(error, HEARTH_INVALID, "\"owner\" must be a name");
    set_state(self, JOB_FORGETTING);
    return HEARTH_OK;
}

static hearth_status hand_over(job *self, const char *answer, hearth_error *error) {
    if (self->node->foreground)
        return FAIL(error, HEARTH_BUSY, "`hearth serve` already runs as process %d; end it with `hearth node stop`",
                    (int)uv_os_getpid());
    node_end(self->node, NODE_HANDING_OVER);
    job_answer(self, answer, NULL);
    return HEARTH_OK;
}

/* Every release understands `stop` and `hand_over`, whatever its protocol. */
static hearth_status take_request(job *self, wire_message request, hearth_error *error) {
    node *host = self->node;
    const char *op = json_text_at(self->header, "op", "");
    if (text_equals(op, "stop")) {
        node_end(host, NODE_STOPPING);
        set_state(self, JOB_STOPPING);
    } else if (host->phase != NODE_SERVING) {
        job_answer(self, "retry", NULL);
    } else if (text_equals(op, "hand_over")) {
        return hand_over(self, "result", error);
    } else if (!host->foreground && !text_equals(op, "status") && build_is_newer(self->header, host->build)) {
        return hand_over(self, "retry", error);
    } else if (json_integer_at(self->header, "protocol", 0) != WIRE_PROTOCOL) {
        return FAIL(error, HEARTH_MISMATCH, "the node is of another release, %s; end it with `hearth node stop`",
                    HEARTH_VERSION);
    } else if (text_equals(op, "status")) {
        job_answer(self, "result", status_json(host));
    } else if (text_equals(op, "forget")) {
        return start_forgetting(self, request, error);
    } else if (worker_offers(op)) {
        return enqueue(self, request, error);
    } else {
        return FAIL(error, HEARTH_INVALID, "the node has no op \"%.64s\"", op);
    }
    return HEARTH_OK;
}

static hearth_status take_message(job *self, wire_message message, hearth_error *error) {
    if (!self->header && wire_is(message, "call") && message.size <= MAX_HEADER_BYTES)
        return wire_parse(message, &self->header, error);
    if (self->header && self->state == JOB_ARRIVING && wire_is(message, "run"))
        return take_request(self, message, error);
    return FAIL(error, HEARTH_INVALID, "a connection carries one `call` line of up to %s, then one `run` line",
                size_text(MAX_HEADER_BYTES).text);
}

static void on_overflow(void *owner) {
    hearth_error error;
    error_set(&error, HEARTH_TOO_LARGE, 0, 0, "the request is past the limit of %s", size_text(NODE_MAX_MESSAGE).text);
    job_fail(owner, &error);
}

static void on_message(void *owner, wire_message message) {
    hearth_error error;
    if (message.size > NODE_MAX_MESSAGE)
        on_overflow(owner);
    else if (take_message(owner, message, &error) != HEARTH_OK)
        job_fail(owner, &error);
}

static void on_closed(void *owner) {
    job *self = owner;
    leave_worker(self);
    set_state(self, JOB_ANSWERED);
    unlink_job(self);
    json_decref(self->header);
    json_decref(self->route);
    buffer_free(&self->request);
    free(self->target);
    free(self);
}

void job_accept(node *self) {
    job *added = xcalloc(1, sizeof *added);
    added->node = self;
    added->changed_at = uv_now(&self->loop);
    added->link =
        (node_link){.owner = added, .on_message = on_message, .on_closed = on_closed, .on_overflow = on_overflow};
    link_init(&added->link, &self->loop);
    append_job(added);
    uv_os_fd_t socket;
    if (uv_accept((uv_stream_t *)&self->listener, (uv_stream_t *)&added->link.pipe) == 0 &&
        uv_fileno((uv_handle_t *)&added->link.pipe, &socket) == 0 && local_socket_peer_is_own_user(socket))
        link_start(&added->link);
    else
        link_close(&added->link);
}
