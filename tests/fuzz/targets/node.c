/* call, run, more bytes: a node answers each connection with one well-formed line, and can still be stopped. */
#include "fuzz.h"

#include "base/local_socket.h"
#include "node/client.h"
#include "node/wire.h"

static bool announce(void *listening) {
    uv_sem_post(listening);
    return true;
}

static void serve(void *listening) { REQUIRE(node_run_foreground(announce, listening, NULL) == HEARTH_OK); }

/* Returns how many lines came back. */
static size_t exchange_lines(const char *data, size_t size) {
    char *path = node_file("socket");
    uv_file socket = local_socket_connect(path);
    free(path);
    if (socket < 0)
        return 0;
    local_socket_send(socket, data, size, -1);
    wire_reader reader = {0};
    size_t lines = 0;
    while (local_socket_receive(socket, &reader.bytes, -1) > 0) {
        for (wire_message message; wire_next(&reader, &message); lines++) {
            json_t *object = NULL;
            REQUIRE(SUCCEEDS(wire_parse(message, &object, &fuzz_error)));
            json_decref(object);
        }
    }
    REQUIRE(reader.bytes.size == 0);
    buffer_free(&reader.bytes);
    file_close(socket);
    return lines;
}

static void run(const part *parts) {
    static const char stop[] = "call {\"op\": \"stop\"}\nrun {}\n";
    buffer sent = {0};
    buffer_puts(&sent, "call ");
    buffer_append(&sent, parts[0].text, parts[0].size);
    buffer_puts(&sent, "\nrun ");
    buffer_append(&sent, parts[1].text, parts[1].size);
    buffer_putc(&sent, '\n');
    buffer_append(&sent, parts[2].text, parts[2].size);
    /* One line too many ends a request that was queued, so that no worker is started. */
    buffer_putc(&sent, '\n');
    uv_sem_t listening;
    uv_thread_t node;
    uv_sem_init(&listening, 0);
    REQUIRE(uv_thread_create(&node, serve, &listening) == 0);
    uv_sem_wait(&listening);
    REQUIRE(exchange_lines(sent.data, sent.size) == 1);
    exchange_lines(stop, strlen(stop));
    uv_thread_join(&node);
    uv_sem_destroy(&listening);
    REQUIRE(wire_parse_failure((wire_message){sent.data, strlen("call ") + parts[0].size}, NULL) != HEARTH_OK);
    buffer_free(&sent);
}

const fuzz_target target_node = {"node", run};
