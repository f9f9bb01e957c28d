#include "api/relay.h"

#include "api/bounds.h"
#include "api/metrics.h"
#include "base/clock.h"
#include "base/peer.h"
#include "node/client.h"

struct relay {
    exchange *call;
    const route *way;
    uv_os_sock_t socket;
    uv_thread_t thread;

    /* The relay's thread alone. */
    double began_ms, written_ms, first_output_ms;
    bool accepted, opened, has_kept_alive, overflowed;

    /* Under the lock. */
    uv_mutex_t lock;
    uv_cond_t changed;
    buffer unread;
    size_t read_size;      /* how much of `unread` the connection has taken */
    unsigned whole_status; /* set when the answer came in one piece */
    bool ended, broken, abandoned;
};

/* Hands over what the dialect wrote. Returns false if nobody will read it. */
static bool flush(relay *self) {
    buffer *out = &self->call->out;
    uv_mutex_lock(&self->lock);
    self->overflowed = self->unread.size - self->read_size > API_MAX_UNREAD;
    bool wanted = !self->abandoned && !self->overflowed;
    if (out->size) {
        buffer_append(&self->unread, out->data, out->size);
        buffer_resize(out, 0);
        self->written_ms = clock_ms();
        uv_cond_signal(&self->changed);
    }
    uv_mutex_unlock(&self->lock);
    return wanted;
}

/* After this the status is 200, whatever happens. */
static void open_answer(relay *self) {
    const stream_format *stream = self->way->speech->stream;
    if (!self->opened && self->call->streams && stream->open)
        stream->open(self->call);
    self->opened = true;
}

static void keep_alive(relay *self) {
    open_answer(self);
    self->has_kept_alive = true;
    if (self->call->streams)
        self->way->speech->stream->keep_alive(self->call);
    else
        buffer_putc(&self->call->out, ' '); /* JSON may start with any white space */
}

static bool is_overdue(const relay *self) {
    bool committed = self->opened || (self->accepted && self->call->streams);
    return clock_ms() - self->written_ms >= (committed ? API_KEEP_ALIVE_MS : API_PATIENCE_MS);
}

static output_kind kind_of(const char *type) {
    if (text_equals(type, "text"))
        return OUTPUT_TEXT;
    if (text_equals(type, "reasoning"))
        return OUTPUT_REASONING;
    return text_equals(type, "tool_call") ? OUTPUT_CALL : OUTPUT_NONE;
}

static void take_event(relay *self, const json_t *event) {
    exchange *call = self->call;
    const char *type = json_text_at(event, "type", NULL);
    output_kind kind = kind_of(type);
    if (text_equals(type, "start")) {
        self->accepted = true;
        call->prompt_tokens = json_integer_at(event, "prompt_tokens", 0);
    } else if (text_equals(type, "progress") && call->streams) {
        call->cached_tokens = json_integer_at(event, "cached", call->cached_tokens);
        /* The first one is not left to the clock: a prompt of several chunks may take long. */
        if (!self->has_kept_alive && json_integer_at(event, "evaluated", 0) > 0)
            keep_alive(self);
        open_answer(self);
    } else if (kind != OUTPUT_NONE) {
        if (self->first_output_ms == 0)
            self->first_output_ms = clock_ms() - self->began_ms;
        if (call->streams) {
            open_answer(self);
            self->way->speech->stream->output(call, kind, event);
        }
    }
}

static bool on_event(const json_t *event, void *context) {
    relay *self = context;
    if (event)
        take_event(self, event);
    if (self->call->out.size == 0 && is_overdue(self))
        keep_alive(self);
    return flush(self) && !socket_peer_left(self->socket);
}

/* `result` is NULL after a failure. */
static void write_ending(relay *self, const json_t *result) {
    exchange *call = self->call;
    const dialect *speech = self->way->speech;
    if (call->streams && result) {
        open_answer(self);
        speech->stream->close(call, result);
    } else if (call->streams && self->opened) {
        speech->stream->fail(call);
    } else {
        write_line(call, result ? speech->answer(call, result) : self->way->error_body(call));
    }
}

static void run(void *context) {
    relay *self = context;
    exchange *call = self->call;
    json_t *result = NULL;
    bool succeeded = node_call(call->request, on_event, self, &result, &call->error) == HEARTH_OK;
    if (!succeeded && self->overflowed)
        error_set(&call->error, HEARTH_CANCELLED, 0, 0, "the client left more than %s of the answer unread",
                  size_text(API_MAX_UNREAD).text);
    metrics_count_reply(succeeded ? HEARTH_OK : call->error.status, result, self->first_output_ms);
    write_ending(self, succeeded ? result : NULL);
    json_decref(result);

    uv_mutex_lock(&self->lock);
    buffer_append(&self->unread, call->out.data, call->out.size);
    if (!self->opened)
        self->whole_status = succeeded ? 200 : exchange_status(call);
    /* Without a stream's error event, only a broken connection can take the 200 back. */
    self->broken = !succeeded && !call->streams;
    self->ended = true;
    uv_cond_signal(&self->changed);
    uv_mutex_unlock(&self->lock);
}

static void release(relay *self) {
    uv_cond_destroy(&self->changed);
    uv_mutex_destroy(&self->lock);
    buffer_free(&self->unread);
    free(self);
}

hearth_status relay_start(exchange *call, const route *way, uv_os_sock_t socket, relay **started) {
    relay *self = xcalloc(1, sizeof *self);
    *self = (relay){.call = call, .way = way, .socket = socket, .began_ms = clock_ms(), .written_ms = clock_ms()};
    uv_mutex_init(&self->lock);
    uv_cond_init(&self->changed);
    int code = uv_thread_create(&self->thread, run, self);
    if (code < 0) {
        release(self);
        return FAIL_SYSTEM(&call->error, code, "cannot start a thread for the request");
    }
    *started = self;
    return HEARTH_OK;
}

static void lock_when_readable(relay *self) {
    uv_mutex_lock(&self->lock);
    while (self->read_size == self->unread.size && !self->ended)
        uv_cond_wait(&self->changed, &self->lock);
}

unsigned relay_await(relay *self, buffer *whole) {
    lock_when_readable(self);
    unsigned status = self->whole_status;
    if (status) {
        *whole = self->unread;
        self->unread = (buffer){0};
    }
    uv_mutex_unlock(&self->lock);
    return status;
}

ptrdiff_t relay_read(relay *self, char *data, size_t capacity) {
    lock_when_readable(self);
    size_t size = MIN(capacity, self->unread.size - self->read_size);
    ptrdiff_t ending = self->broken ? RELAY_BROKEN : RELAY_ENDED;
    memcpy(data, buffer_text(&self->unread) + self->read_size, size);
    self->read_size += size;
    if (size && self->read_size >= self->unread.size / 2) {
        buffer_drop_front(&self->unread, self->read_size);
        self->read_size = 0;
    }
    uv_mutex_unlock(&self->lock);
    return size ? (ptrdiff_t)size : ending;
}

void relay_end(relay *self) {
    if (!self)
        return;
    uv_mutex_lock(&self->lock);
    self->abandoned = true;
    uv_mutex_unlock(&self->lock);
    uv_thread_join(&self->thread);
    release(self);
}
