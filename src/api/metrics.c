#include "api/metrics.h"

#include "api/served.h"

#include <uv.h>

static const char *const token_kinds[] = {"prompt_tokens", "cached_tokens", "evaluated_tokens", "completion_tokens"};
static const double bucket_seconds[] = {0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300};

typedef struct response_count {
    const char *path;
    unsigned status;
    long long count;
} response_count;

static struct {
    uv_mutex_t lock;
    LIST(response_count) responses;
    long long outcomes[HEARTH_SESSION_DEAD + 1], tokens[COUNT_OF(token_kinds)];
    long long buckets[COUNT_OF(bucket_seconds)], timed;
    double timed_seconds;
    int active;
} counts;

static void make_lock(void) { uv_mutex_init(&counts.lock); }

static void lock(void) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, make_lock);
    uv_mutex_lock(&counts.lock);
}

static void unlock(void) { uv_mutex_unlock(&counts.lock); }

void metrics_count_response(const char *path, unsigned status) {
    lock();
    size_t i = 0;
    while (i < counts.responses.count &&
           (counts.responses.items[i].path != path || counts.responses.items[i].status != status))
        i++;
    if (i == counts.responses.count)
        LIST_PUSH(&counts.responses, (response_count){.path = path, .status = status});
    counts.responses.items[i].count++;
    unlock();
}

void metrics_count_reply(hearth_status outcome, const json_t *result, double first_output_ms) {
    lock();
    counts.outcomes[MIN((size_t)outcome, COUNT_OF(counts.outcomes) - 1)]++;
    for (size_t i = 0; i < COUNT_OF(token_kinds); i++)
        counts.tokens[i] += usage_count(result, token_kinds[i]);
    if (first_output_ms > 0) {
        for (size_t i = 0; i < COUNT_OF(bucket_seconds); i++)
            counts.buckets[i] += first_output_ms / 1000 <= bucket_seconds[i];
        counts.timed++;
        counts.timed_seconds += first_output_ms / 1000;
    }
    unlock();
}

int metrics_add_active(int change) {
    lock();
    int active = counts.active += change;
    unlock();
    return active;
}

static void describe(buffer *out, const char *name, const char *type, const char *help) {
    buffer_format(out, "# HELP hearth_%s %s\n# TYPE hearth_%s %s\n", name, help, name, type);
}

static void write_requests(buffer *out) {
    describe(out, "http_responses_total", "counter", "Responses, by route and status.");
    for (size_t i = 0; i < counts.responses.count; i++) {
        const response_count *each = &counts.responses.items[i];
        buffer_format(out, "hearth_http_responses_total{route=\"%s\",status=\"%u\"} %lld\n", each->path, each->status,
                      each->count);
    }
    describe(out, "requests_active", "gauge", "Requests for a model that wait or run.");
    buffer_format(out, "hearth_requests_active %d\n", counts.active);
    describe(out, "requests_total", "counter", "Requests that reached the node, by how they ended.");
    for (size_t i = 0; i < COUNT_OF(counts.outcomes); i++)
        if (counts.outcomes[i] || i == HEARTH_OK)
            buffer_format(out, "hearth_requests_total{outcome=\"%s\"} %lld\n", hearth_status_name((hearth_status)i),
                          counts.outcomes[i]);
    for (size_t i = 0; i < COUNT_OF(token_kinds); i++) {
        char *name = xformat("%s_total", token_kinds[i]);
        describe(out, name, "counter", "The sum of this count over finished replies.");
        buffer_format(out, "hearth_%s %lld\n", name, counts.tokens[i]);
        free(name);
    }
}

static void write_first_token_times(buffer *out) {
    static const char name[] = "time_to_first_token_seconds";
    describe(out, name, "histogram", "From a request's arrival to its first output, with queueing and loading.");
    for (size_t i = 0; i < COUNT_OF(bucket_seconds); i++)
        buffer_format(out, "hearth_%s_bucket{le=\"%g\"} %lld\n", name, bucket_seconds[i], counts.buckets[i]);
    buffer_format(out, "hearth_%s_bucket{le=\"+Inf\"} %lld\n", name, counts.timed);
    buffer_format(out, "hearth_%s_sum %f\nhearth_%s_count %lld\n", name, counts.timed_seconds, name, counts.timed);
}

static void write_residency(buffer *out, const json_t *models) {
    long long bytes = 0;
    for (size_t i = 0; i < json_array_size(models); i++)
        bytes += json_integer_at(json_array_get(models, i), "resident_bytes", 0);
    describe(out, "resident_models", "gauge", "Models in memory.");
    buffer_format(out, "hearth_resident_models %zu\n", json_array_size(models));
    describe(out, "resident_bytes", "gauge", "The memory that their workers hold.");
    buffer_format(out, "hearth_resident_bytes %lld\n", bytes);
}

hearth_status metrics_write(exchange *call) {
    json_t *models = NULL;
    TRY(served_resident(&models, &call->error));
    write_residency(&call->out, models);
    json_decref(models);
    lock();
    write_requests(&call->out);
    write_first_token_times(&call->out);
    unlock();
    return HEARTH_OK;
}
