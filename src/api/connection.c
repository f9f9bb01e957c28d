#include "api/connection.h"

#include "api/bounds.h"
#include "api/guard.h"
#include "api/metrics.h"
#include "api/relay.h"
#include "base/peer.h"

#define LINGER_MS 2000
#define SEND_BLOCK (16 * KIB)

typedef struct visit {
    reception *desk;
    struct MHD_Connection *connection;
    const route *way;
    exchange call;
    buffer body;
    uint64_t received;
    relay *relay;
    const char *origin; /* once it has passed the guard */
    bool wrong_method, is_queued, is_dropped, refused_early;
} visit;

static const char *header(const visit *self, const char *name) {
    return MHD_lookup_connection_value(self->connection, MHD_HEADER_KIND, name);
}

static uv_os_sock_t socket_of(const visit *self) {
    return MHD_get_connection_info(self->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void add_header(struct MHD_Response *response, const char *name, const char *value) {
    if (value)
        MHD_add_response_header(response, name, value);
}

static enum MHD_Result send_response(visit *self, unsigned status, const char *type, struct MHD_Response *response) {
    if (!response)
        return MHD_NO;
    add_header(response, "Content-Type", type ? type : "application/json");
    add_header(response, "Cache-Control", "no-store");
    add_header(response, "X-Content-Type-Options", "nosniff");
    add_header(response, "Access-Control-Allow-Origin", self->origin);
    if (status == MHD_HTTP_NO_CONTENT)
        add_header(response, "Access-Control-Allow-Headers", header(self, "Access-Control-Request-Headers"));
    if (status == MHD_HTTP_UNAUTHORIZED)
        add_header(response, "WWW-Authenticate", "Bearer");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        add_header(response, "Allow", self->way->speech ? "POST" : "GET, HEAD");
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
        add_header(response, "Retry-After", "1");
    metrics_count_response(self->way->path, status);
    enum MHD_Result queued = MHD_queue_response(self->connection, status, response);
    MHD_destroy_response(response);
    return queued;
}

static enum MHD_Result send_whole(visit *self, unsigned status, const char *type, buffer *body) {
    size_t size = body->size;
    return send_response(self, status, type,
                         MHD_create_response_from_buffer_with_free_callback(size, buffer_take(body), free));
}

static enum MHD_Result send_error(visit *self) {
    exchange *call = &self->call;
    buffer_free(&call->out);
    write_line(call, self->way->error_body(call));
    return send_whole(self, self->wrong_method ? MHD_HTTP_METHOD_NOT_ALLOWED : exchange_status(call), NULL, &call->out);
}

static hearth_status check_size(visit *self, uint64_t size) {
    if (size <= API_MAX_BODY)
        return HEARTH_OK;
    return FAIL_COUNTS(&self->call.error, HEARTH_TOO_LARGE, size, API_MAX_BODY,
                       "the request body is larger than the limit of %s", size_text(API_MAX_BODY).text);
}

static hearth_status join_queue(visit *self) {
    self->is_queued = metrics_add_active(1) <= API_MAX_QUEUE;
    if (self->is_queued)
        return HEARTH_OK;
    metrics_add_active(-1);
    return FAIL(&self->call.error, HEARTH_BUSY, "the queue is full with %d requests; try again later", API_MAX_QUEUE);
}

static bool is_preflight(const char *method) { return text_equals(method, "OPTIONS"); }

/* All that can be decided from the headers, so that no refused body is kept. */
static hearth_status admit(visit *self, const char *method) {
    exchange *call = &self->call;
    const route *way = self->way;
    TRY(guard_place(call, self->desk->is_public, header(self, "Host"), header(self, "Origin")));
    self->origin = header(self, "Origin");
    const char *length = header(self, "Content-Length"), *encoding = header(self, "Content-Encoding");
    if (!way->needs_no_key && !is_preflight(method))
        TRY(guard_key(call, header(self, "Authorization"), header(self, "x-api-key")));
    TRY(check_size(self, length ? strtoull(length, NULL, 10) : 0));
    if (!way->speech && !way->get)
        return FAIL(&call->error, HEARTH_NOT_FOUND, "nothing is served at %.200s", call->path);
    if (is_preflight(method))
        return HEARTH_OK;
    self->wrong_method =
        way->speech ? !text_equals(method, "POST") : !text_equals(method, "GET") && !text_equals(method, "HEAD");
    if (self->wrong_method)
        return FAIL(&call->error, HEARTH_INVALID, "%.200s takes %s", call->path, way->speech ? "POST" : "GET");
    if (encoding && !text_equals(encoding, "identity"))
        return FAIL(&call->error, HEARTH_UNSUPPORTED, "the Content-Encoding \"%.40s\" is not supported", encoding);
    return way->speech ? join_queue(self) : HEARTH_OK;
}

/* No answer can be sent in the middle of a chunked body. One that is a little too large is read to its end, so that
 * the client learns why; one that goes on and on is cut off. */
static enum MHD_Result take_upload(visit *self, const char *data, size_t size) {
    self->received += size;
    if (self->is_queued && !self->is_dropped)
        self->is_dropped = self->received > API_MAX_BODY || exchange_claim(&self->call, size) != HEARTH_OK;
    if (self->is_queued && !self->is_dropped)
        buffer_append(&self->body, data, size);
    else
        buffer_free(&self->body);
    return self->received <= 4 * API_MAX_BODY ? MHD_YES : MHD_NO;
}

static ssize_t read_relay(void *context, uint64_t position, char *data, size_t capacity) {
    (void)position;
    ptrdiff_t size = relay_read(context, data, capacity);
    if (size == RELAY_BROKEN)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    return size == RELAY_ENDED ? MHD_CONTENT_READER_END_OF_STREAM : size;
}

static enum MHD_Result answer_from_model(visit *self) {
    const dialect *speech = self->way->speech;
    hearth_status status = exchange_translate(&self->call, speech, &self->body);
    const char *type = self->call.streams ? speech->stream->content_type : NULL;
    buffer_free(&self->body);
    if (status != HEARTH_OK || relay_start(&self->call, self->way, socket_of(self), &self->relay) != HEARTH_OK)
        return send_error(self);
    buffer whole = {0};
    unsigned whole_status = relay_await(self->relay, &whole);
    if (whole_status)
        return send_whole(self, whole_status, NULL, &whole);
    return send_response(
        self, MHD_HTTP_OK, type,
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, SEND_BLOCK, read_relay, self->relay, NULL));
}

static enum MHD_Result answer(visit *self, const char *method) {
    if (check_size(self, self->received) != HEARTH_OK || self->is_dropped)
        return send_error(self);
    if (is_preflight(method))
        return send_whole(self, MHD_HTTP_NO_CONTENT, NULL, &self->call.out);
    if (self->way->speech)
        return answer_from_model(self);
    if (self->way->get(&self->call) != HEARTH_OK)
        return send_error(self);
    return send_whole(self, MHD_HTTP_OK, self->way->content_type, &self->call.out);
}

enum MHD_Result connection_on_request(void *context, struct MHD_Connection *connection, const char *path,
                                      const char *method, const char *version, const char *upload, size_t *upload_size,
                                      void **state) {
    (void)version;
    visit *self = *state;
    if (!self) {
        *state = self = xcalloc(1, sizeof *self);
        *self = (visit){.desk = context, .connection = connection, .way = route_at(path)};
        exchange_start(&self->call, self->desk->options, path);
        self->refused_early = admit(self, method) != HEARTH_OK;
        return self->refused_early ? send_error(self) : MHD_YES;
    }
    size_t size = *upload_size;
    *upload_size = 0;
    return size ? take_upload(self, upload, size) : answer(self, method);
}

void connection_on_completed(void *context, struct MHD_Connection *connection, void **state,
                             enum MHD_RequestTerminationCode why) {
    (void)context, (void)connection;
    visit *self = *state;
    if (!self)
        return;
    relay_end(self->relay);
    if (self->is_queued)
        metrics_add_active(-1);
    if (self->refused_early && why == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        socket_linger(socket_of(self), LINGER_MS);
    exchange_free(&self->call);
    buffer_free(&self->body);
    free(self);
    *state = NULL;
}
