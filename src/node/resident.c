/* Worker processes, from the node's side. A worker has one task at a time, which a `result` or `error` line ends. */
#include "base/clock.h"
#include "base/text.h"
#include "node/launch.h"
#include "node/node.h"

#include <signal.h>

static void set_state(resident *self, resident_state state) {
    self->state = state;
    self->changed_ms = clock_ms();
    self->deadline = state == RESIDENT_STOPPING ? uv_now(&self->node->loop) + WORKER_PATIENCE_MS : 0;
    self->node->changed = true;
}

bool resident_serves_request(const resident *self) { return self->state == RESIDENT_BUSY && self->job; }

static void send_target(resident *self, const char *kind, const char *target) {
    char *line = xformat("%s %s\n", kind, target);
    link_relay(&self->link, (wire_message){line, strlen(line)});
    free(line);
    free(self->target);
    self->target = xstrdup(target);
}

void resident_plan(resident *self, const char *target) {
    send_target(self, "plan", target);
    set_state(self, RESIDENT_PLANNING);
}

void resident_load(resident *self, const char *target, json_t *route) {
    send_target(self, "load", target);
    self->route = json_incref(route);
    set_state(self, RESIDENT_LOADING);
}

static void begin_task(resident *self, task_kind task) {
    self->task = task;
    self->began = self->cancelled = false;
    set_state(self, RESIDENT_BUSY);
}

void resident_run(resident *self, job *request) {
    link_relay(&self->link, (wire_message){request->request.data, request->request.size});
    request->state = JOB_RUNNING;
    self->job = request;
    begin_task(self, TASK_REQUEST);
}

void resident_run_task(resident *self, task_kind task, json_t *owned_request) {
    link_send(&self->link, "task", owned_request);
    json_decref(owned_request);
    begin_task(self, task);
}

void resident_cancel(resident *self) {
    if (self->state != RESIDENT_BUSY || self->cancelled)
        return;
    link_send(&self->link, "cancel", NULL);
    self->cancelled = true;
    self->deadline = uv_now(&self->node->loop) + WORKER_PATIENCE_MS;
}

static void mark_stopping(resident *self, const char *reason) {
    self->stop_reason = reason;
    set_state(self, RESIDENT_STOPPING);
    watch_drop(self->node, self);
}

static void send_kill(resident *self) {
    if (!self->exited)
        uv_process_kill(&self->process, SIGKILL);
}

void resident_stop(resident *self, const char *reason) {
    if (self->state == RESIDENT_STOPPING)
        return;
    /* Until it has loaded it has nothing to flush, and a load cannot be cancelled. */
    if (self->state == RESIDENT_LOADING || self->state == RESIDENT_PLANNING)
        send_kill(self);
    link_send(&self->link, "exit", NULL);
    mark_stopping(self, reason);
}

/* A worker that is still at its task fails it on exit, as after a crash. */
void resident_kill(resident *self, const char *reason) {
    send_kill(self);
    self->stop_reason = reason;
    self->deadline = 0;
}

static void end_planning(resident *self, wire_message message) {
    hearth_error error;
    json_t *planned = NULL;
    set_state(self, RESIDENT_SPARE);
    if ((wire_is(message, "result") ? wire_parse(message, &planned, &error) : wire_parse_failure(message, &error)) ==
        HEARTH_OK)
        schedule_planned(self->node, self->target, route_add(self->node, self->target, planned));
    else
        schedule_failed(self->node, self->target, &error);
    json_decref(planned);
}

static void end_loading(resident *self, wire_message message) {
    if (wire_is(message, "result")) {
        wire_parse(message, &self->plan, NULL);
        self->load_ms = clock_ms() - self->changed_ms;
        self->used_at = uv_now(&self->node->loop);
        set_state(self, RESIDENT_READY);
        return;
    }
    hearth_error error;
    wire_parse_failure(message, &error);
    schedule_failed(self->node, self->target, &error);
    resident_stop(self, "it failed to load");
}

static void end_task(resident *self, wire_message message) {
    job *request = self->job;
    json_t *result = NULL;
    self->job = NULL;
    set_state(self, RESIDENT_READY);
    if (request)
        job_relay_last(request, message);
    if (self->task == TASK_REQUEST)
        self->used_at = self->node->used_at = uv_now(&self->node->loop);
    if (self->task == TASK_FORGET)
        json_array_remove(self->to_forget, 0);
    if (self->task == TASK_LIST_FOLDERS || self->task == TASK_WARM) {
        if (wire_is(message, "result"))
            wire_parse(message, &result, NULL);
        watch_task_ended(self->node, self, result);
        json_decref(result);
    }
    if (json_flag_at(self->report, "dead", false))
        resident_stop(self, "its session died");
}

static void take_report(resident *self, wire_message message) {
    json_t *report = NULL;
    if (wire_parse(message, &report, NULL) != HEARTH_OK)
        return;
    json_decref(self->report);
    self->report = report;
    const char *root = json_text_at(report, "watch", NULL);
    if (root && self->state == RESIDENT_BUSY)
        watch_add(self->node, self, root);
}

static void on_message(void *owner, wire_message message) {
    resident *self = owner;
    if (wire_is(message, "event")) {
        if (self->job)
            link_relay(&self->job->link, message);
    } else if (wire_is(message, "began")) {
        self->began = true;
    } else if (wire_is(message, "report")) {
        take_report(self, message);
    } else if (self->state == RESIDENT_PLANNING) {
        end_planning(self, message);
    } else if (self->state == RESIDENT_LOADING) {
        end_loading(self, message);
    } else if (self->state == RESIDENT_BUSY) {
        end_task(self, message);
    }
}

static void describe_death(const resident *self, hearth_error *error) {
    char *log = node_file("log");
    char *cause = self->exit_signal ? xformat("was ended by signal %d", self->exit_signal)
                                    : xformat("exited with code %d", self->exit_code);
    error_set(error, HEARTH_ENGINE_FAILED, 0, 0, "the model's process %s; the next request starts a new one%s%s", cause,
              self->node->foreground ? "" : ", and there may be more in ", self->node->foreground ? "" : log);
    free(cause);
    free(log);
}

static void handle_death(resident *self) {
    hearth_error error;
    describe_death(self, &error);
    job *request = self->job;
    self->job = NULL;
    if (self->state == RESIDENT_PLANNING || self->state == RESIDENT_LOADING) {
        schedule_failed(self->node, self->target, &error);
    } else if (request && !self->began && !request->was_repeated) {
        /* It died before it came to this request. */
        request->was_repeated = true;
        request->state = JOB_QUEUED;
    } else if (request) {
        job_fail(request, &error);
    }
    if (self->state != RESIDENT_STOPPING)
        mark_stopping(self, self->stop_reason ? self->stop_reason : "it crashed");
}

/* The worker is gone once it has exited and its last line was read. */
static void release_handle(resident *self) {
    if (--self->open_handles > 0)
        return;
    handle_death(self);
    if (self->load_ms > 0)
        status_record_unload(self->node, self);
    resident **place = &self->node->residents;
    while (*place != self)
        place = &(*place)->next;
    *place = self->next;
    self->node->changed = true;
    json_decref(self->route);
    json_decref(self->plan);
    json_decref(self->report);
    json_decref(self->to_forget);
    free(self->target);
    free(self);
}

static void on_link_closed(void *owner) { release_handle(owner); }

static void on_process_closed(uv_handle_t *process) { release_handle(process->data); }

static void on_process_exit(uv_process_t *process, int64_t exit_code, int signal) {
    resident *self = process->data;
    self->exited = true;
    self->exit_code = (int)exit_code;
    self->exit_signal = signal;
    uv_close((uv_handle_t *)process, on_process_closed);
}

resident *resident_start(node *self, hearth_error *error) {
    resident *worker = xcalloc(1, sizeof *worker);
    *worker = (resident){.next = self->residents,
                         .node = self,
                         .process = {.data = worker},
                         .link = {.owner = worker, .on_message = on_message, .on_closed = on_link_closed},
                         .open_handles = 2,
                         .state = RESIDENT_SPARE,
                         .to_forget = json_array()};
    self->residents = worker;
    link_init(&worker->link, &self->loop);
    uv_stdio_container_t to_errors = {.flags = UV_INHERIT_FD, .data.fd = 2};
    uv_stdio_container_t streams[] = {
        {.flags = UV_IGNORE},
        to_errors,
        to_errors,
        [WIRE_WORKER_CHANNEL] = {.flags = UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE | UV_NONBLOCK_PIPE,
                                 .data.stream = (uv_stream_t *)&worker->link.pipe},
    };
    if (launch_role(&self->loop, &worker->process, "worker", streams, COUNT_OF(streams), on_process_exit, error) ==
        HEARTH_OK) {
        link_start(&worker->link);
        return worker;
    }
    mark_stopping(worker, "it did not start");
    on_process_exit(&worker->process, 1, 0);
    link_close(&worker->link);
    return NULL;
}
