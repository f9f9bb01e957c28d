#include "node/server.h"

#include "base/file.h"
#include "base/local_socket.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/text.h"
#include "node/launch.h"
#include "node/node.h"

#define FOREGROUND_TICK_MS 100
#define BACKGROUND_TICK_MS 250
#define DEFAULT_NODE_IDLE_SECONDS 1800
/* How long a client may take to send its request, and to read its answer once the node is ending. */
#define ARRIVAL_PATIENCE_MS 120000
#define FAREWELL_PATIENCE_MS 5000

void node_refresh_settings(node *self) {
    char *path = home_path(HOME_CONFIG, "settings.json");
    json_t *stamp = files_stamp((const char *const *)&path, 1);
    json_t *settings = NULL;
    /* Planning reports a faulty file to the user. Until it is mended, the last good settings hold. */
    if (!json_equal(stamp, self->settings_stamp) && settings_load(&settings, NULL) == HEARTH_OK) {
        json_decref(self->settings);
        self->settings = settings;
        json_decref(self->settings_stamp);
        self->settings_stamp = json_incref(stamp);
        self->warm_retry_at = 0;
        self->changed = true;
    }
    json_decref(stamp);
    free(path);
}

static bool owns_socket(const node *self) {
    char *path = node_file("socket");
    file_info found = file_lstat(path);
    free(path);
    return found.kind != FILE_ABSENT && found.inode == self->socket_inode;
}

static void stop_listening(node *self) {
    if (owns_socket(self)) {
        char *path = node_file("socket");
        file_remove(path, NULL);
        free(path);
    }
    uv_close((uv_handle_t *)&self->listener, NULL);
}

void node_end(node *self, node_phase phase) {
    if (self->phase == NODE_SERVING)
        stop_listening(self);
    self->phase = MAX(self->phase, phase);
    self->changed = true;
}

/* Without its socket nobody can reach the node. If the whole home is gone, a flush would only make it again. */
static void end_if_unreachable(node *self) {
    if (self->phase != NODE_SERVING || owns_socket(self))
        return;
    char *home = home_path(HOME_STATE, "");
    bool home_deleted = file_stat(home).kind == FILE_ABSENT;
    free(home);
    node_end(self, home_deleted ? NODE_STOPPING : NODE_HANDING_OVER);
    for (resident *worker = self->residents; worker && home_deleted; worker = worker->next)
        resident_kill(worker, "its home was deleted");
}

static bool has_long_been_idle(const node *self) {
    uint64_t patience_ms =
        1000 * (uint64_t)json_integer_at(self->settings, "node_idle_seconds", DEFAULT_NODE_IDLE_SECONDS);
    return !self->foreground && !json_object_get(self->settings, "always_warm") && !self->jobs &&
           uv_now(&self->loop) - self->used_at >= patience_ms;
}

static void enforce_deadlines(node *self) {
    uint64_t now = uv_now(&self->loop);
    for (resident *worker = self->residents; worker; worker = worker->next)
        if (worker->deadline && now > worker->deadline)
            resident_kill(worker, "it stopped responding");
    for (job *each = self->jobs; each; each = each->next) {
        bool waits_for_client = each->state == JOB_ARRIVING || each->state == JOB_ANSWERED;
        bool overdue = self->phase == NODE_STOPPING
                           ? now - each->changed_at > FAREWELL_PATIENCE_MS
                           : now - each->changed_at > ARRIVAL_PATIENCE_MS &&
                                 (each->state == JOB_ARRIVING || self->phase == NODE_HANDING_OVER);
        if (waits_for_client && overdue)
            link_close(&each->link);
    }
}

static void on_tick(uv_timer_t *ticker) {
    node *self = ticker->data;
    end_if_unreachable(self);
    if (self->phase != NODE_STOPPING && !self->tick(self->tick_context))
        node_end(self, NODE_STOPPING);
    node_refresh_settings(self);
    if (has_long_been_idle(self))
        node_end(self, NODE_HANDING_OVER);
    residency_evict_idle(self);
    enforce_deadlines(self);
    self->changed = true;
}

static void release_lock(node *self) {
    if (self->lock >= 0)
        file_close(self->lock);
    self->lock = -1;
}

static void end_jobs(node *self) {
    hearth_error stopped;
    error_set(&stopped, HEARTH_CANCELLED, 0, 0, "the node was stopped");
    for (job *each = self->jobs; each; each = each->next) {
        if (self->phase == NODE_STOPPING && (each->state == JOB_QUEUED || each->state == JOB_RUNNING))
            job_fail(each, &stopped);
        else if (each->state == JOB_QUEUED || (each->state == JOB_FORGETTING && !self->residents))
            job_answer(each, "retry", NULL);
        else if (each->state == JOB_STOPPING && !self->residents)
            job_answer(each, "result", json_pack("{s:b}", "stopped", true));
    }
}

/* The next node may start once the idle workers' state is on disk. Running requests go on beside it. */
static void wind_down(node *self) {
    bool flushing = false;
    for (resident *worker = self->residents; worker; worker = worker->next) {
        if (self->phase == NODE_STOPPING || !resident_serves_request(worker))
            resident_stop(worker, "the node ended");
        flushing |= worker->state == RESIDENT_STOPPING;
    }
    if (!flushing)
        release_lock(self);
    end_jobs(self);
    if (self->residents || self->jobs)
        return;
    uv_close((uv_handle_t *)&self->before_wait, NULL);
    uv_close((uv_handle_t *)&self->ticker, NULL);
    uv_close((uv_handle_t *)&self->idle_timer, NULL);
}

static void before_wait(uv_prepare_t *handle) {
    node *self = handle->data;
    while (self->changed && !uv_is_closing((uv_handle_t *)handle)) {
        self->changed = false;
        if (self->phase == NODE_SERVING)
            node_schedule(self);
        else
            wind_down(self);
    }
}

static void on_connection(uv_stream_t *listener, int result) {
    if (result == 0)
        job_accept(listener->data);
}

static hearth_status start_listening(node *self, hearth_error *error) {
    char *path = node_file("socket");
    int result = local_socket_listen(path, &self->listener, on_connection);
    self->socket_inode = file_lstat(path).inode;
    hearth_status status = result < 0 ? FAIL_SYSTEM(error, result, "cannot listen at %s", path) : HEARTH_OK;
    free(path);
    return status;
}

static void start_handles(node *self) {
    uv_pipe_init(&self->loop, &self->listener, false);
    uv_prepare_init(&self->loop, &self->before_wait);
    uv_timer_init(&self->loop, &self->ticker);
    uv_timer_init(&self->loop, &self->idle_timer);
    self->listener.data = self->before_wait.data = self->ticker.data = self->idle_timer.data = self;
    uv_prepare_start(&self->before_wait, before_wait);
    uv_timer_start(&self->ticker, on_tick, 0, self->foreground ? FOREGROUND_TICK_MS : BACKGROUND_TICK_MS);
    self->started_at = self->used_at = uv_now(&self->loop);
}

static void free_state(node *self) {
    json_t *values[] = {self->build,    self->routes, self->settings,   self->settings_stamp,
                        self->unloaded, self->totals, self->warm_route, self->warm_failure};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        json_decref(values[i]);
    free(self->warm_target);
}

hearth_status node_serve(int lock, bool foreground, node_tick_fn tick, void *context, hearth_error *error) {
    node self = {.lock = lock,
                 .foreground = foreground,
                 .tick = tick,
                 .tick_context = context,
                 .build = build_stamp(),
                 .routes = json_object(),
                 .unloaded = json_array(),
                 .totals = json_object()};
    local_socket_survive_closed_peers();
    int result = uv_loop_init(&self.loop);
    hearth_status status = result < 0 ? FAIL_SYSTEM(error, result, "cannot start the node") : HEARTH_OK;
    if (status == HEARTH_OK) {
        start_handles(&self);
        if ((status = start_listening(&self, error)) != HEARTH_OK)
            node_end(&self, NODE_STOPPING);
        uv_run(&self.loop, UV_RUN_DEFAULT);
        uv_loop_close(&self.loop);
    }
    release_lock(&self);
    free_state(&self);
    return status;
}

static bool until_interrupted(void *context) { return !(*(bool (**)(void))context)(); }

hearth_status node_run_background(bool (*interrupted)(void), hearth_error *error) {
    detach_from_caller();
    /* Clients take the lock for a moment, to see whether a node runs. */
    uv_file lock = -1;
    hearth_status status = node_lock(&lock, error);
    for (int tries = 0; status == HEARTH_BUSY && tries < 5; tries++) {
        uv_sleep(1);
        status = node_lock(&lock, error);
    }
    if (status != HEARTH_OK)
        return status == HEARTH_BUSY ? HEARTH_OK : status;
    return node_serve(lock, false, until_interrupted, (void *)&interrupted, error);
}
