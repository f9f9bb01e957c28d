#include "node/link.h"

#include "node/client.h"

#include <string.h>

#define READ_BLOCK (64 * KIB)

typedef struct pending_write {
    uv_write_t request;
    char bytes[];
} pending_write;

static uv_stream_t *stream_of(node_link *link) { return (uv_stream_t *)&link->pipe; }

static bool is_open(const node_link *link) {
    return !link->finishing && !uv_is_closing((const uv_handle_t *)&link->pipe);
}

static void on_pipe_closed(uv_handle_t *pipe) {
    node_link *link = pipe->data;
    buffer_free(&link->reader.bytes);
    link->on_closed(link->owner);
}

void link_close(node_link *link) {
    if (!uv_is_closing((uv_handle_t *)&link->pipe))
        uv_close((uv_handle_t *)&link->pipe, on_pipe_closed);
}

static void lend_space(uv_handle_t *pipe, size_t suggested, uv_buf_t *space) {
    (void)suggested;
    node_link *link = pipe->data;
    *space = uv_buf_init(buffer_reserve(&link->reader.bytes, READ_BLOCK), READ_BLOCK);
}

static void on_read(uv_stream_t *pipe, ssize_t size, const uv_buf_t *space) {
    (void)space;
    node_link *link = pipe->data;
    if (size < 0) {
        link_close(link);
        return;
    }
    buffer_resize(&link->reader.bytes, link->reader.bytes.size + (size_t)size);
    wire_message message;
    while (is_open(link) && wire_next(&link->reader, &message))
        link->on_message(link->owner, message);
    if (link->on_overflow && is_open(link) && link->reader.bytes.size > NODE_MAX_MESSAGE)
        link->on_overflow(link->owner);
}

void link_init(node_link *link, uv_loop_t *loop) {
    uv_pipe_init(loop, &link->pipe, false);
    link->pipe.data = link;
}

void link_start(node_link *link) {
    if (uv_read_start(stream_of(link), lend_space, on_read) < 0)
        link_close(link);
}

/* Not uv_shutdown: on Windows that waits for the peer to read, and one that was refused early may still be writing. */
static void close_if_finished(node_link *link) {
    if (link->finishing && link->pending_writes == 0)
        link_close(link);
}

/* A failed write needs no answer: reading meets the same end, after what the peer still had to say. */
static void on_written(uv_write_t *request, int result) {
    (void)result;
    node_link *link = request->handle->data;
    free(request);
    link->pending_writes--;
    close_if_finished(link);
}

void link_relay(node_link *link, wire_message message) {
    if (!is_open(link))
        return;
    if (uv_stream_get_write_queue_size(stream_of(link)) > NODE_MAX_MESSAGE) {
        link_close(link);
        return;
    }
    uv_buf_t bytes = uv_buf_init((char *)message.line, (unsigned)message.size);
    int written = uv_try_write(stream_of(link), &bytes, 1);
    size_t sent = (size_t)MAX(written, 0);
    if (sent == message.size)
        return;
    pending_write *rest = xrealloc(NULL, 1, sizeof *rest + message.size - sent);
    memcpy(rest->bytes, message.line + sent, message.size - sent);
    bytes = uv_buf_init(rest->bytes, (unsigned)(message.size - sent));
    if (uv_write(&rest->request, stream_of(link), &bytes, 1, on_written) < 0)
        free(rest);
    else
        link->pending_writes++;
}

void link_send(node_link *link, const char *kind, const json_t *object) {
    buffer line = {0};
    wire_append(&line, kind, object);
    link_relay(link, (wire_message){line.data, line.size});
    buffer_free(&line);
}

void link_finish(node_link *link) {
    if (!is_open(link))
        return;
    link->finishing = true;
    uv_read_stop(stream_of(link));
    close_if_finished(link);
}
