/* Takes queued requests, oldest first, through planning and loading to a worker. */
#include "base/text.h"
#include "node/node.h"

/* How long the always-warm model is left alone after a failure, and after a try that found no room. */
#define WARM_RETRY_MS 30000
#define WARM_RECHECK_MS 1000

static resident *find_in_state(const node *self, resident_state state) {
    resident *worker = self->residents;
    while (worker && worker->state != state)
        worker = worker->next;
    return worker;
}

static resident *find_for_route(const node *self, const json_t *route) {
    resident *worker = self->residents;
    while (worker && (worker->state == RESIDENT_STOPPING || !route_same_worker(worker->route, route)))
        worker = worker->next;
    return worker;
}

/* The process that planned a model goes on to load it, which saves a start. */
static resident *take_spare(node *self, const char *target) {
    hearth_error error;
    resident *worker = find_in_state(self, RESIDENT_SPARE);
    if (!worker && !(worker = resident_start(self, &error)))
        schedule_failed(self, target, &error);
    return worker;
}

static void start_planning(node *self, const char *target) {
    resident *worker = find_in_state(self, RESIDENT_PLANNING) ? NULL : take_spare(self, target);
    if (worker)
        resident_plan(worker, target);
}

static void start_loading(node *self, const char *target, json_t *route) {
    resident *worker = take_spare(self, target);
    if (worker)
        resident_load(worker, target, route);
}

static void set_warm_failure(node *self, json_t *failure) {
    json_decref(self->warm_failure);
    self->warm_failure = failure;
}

void schedule_planned(node *self, const char *target, json_t *route) {
    for (job *each = self->jobs; each; each = each->next)
        if (each->state == JOB_QUEUED && !each->route && text_equals(each->target, target))
            each->route = json_incref(route);
    if (text_equals(target, self->warm_target)) {
        json_decref(self->warm_route);
        self->warm_route = json_incref(route);
        self->warm_retry_at = 0;
    }
}

/* Only the oldest request fails: for the others it is tried again. */
void schedule_failed(node *self, const char *target, const hearth_error *error) {
    job *oldest = self->jobs;
    while (oldest && (oldest->state != JOB_QUEUED || !text_equals(oldest->target, target)))
        oldest = oldest->next;
    if (oldest)
        job_fail(oldest, error);
    if (text_equals(target, self->warm_target)) {
        set_warm_failure(self, json_from_error(error));
        self->warm_retry_at = uv_now(&self->loop) + WARM_RETRY_MS;
    }
}

static void tell_client(job *waiting, bool *told, json_t *owned_event) {
    link_send(&waiting->link, "waiting", owned_event);
    json_decref(owned_event);
    *told = true;
}

typedef struct pass {
    size_t requests; /* running, or queued before the one at hand */
    bool needs_room; /* an older request waits for memory, which no later one may take */
} pass;

static void find_room(node *self, job *waiting, pass *so_far) {
    hearth_error error;
    room found = residency_make_room(self, waiting->route, true, &error);
    if (found == ROOM_FREE)
        start_loading(self, waiting->target, waiting->route);
    else if (found == ROOM_NEVER)
        job_fail(waiting, &error);
    so_far->needs_room = found == ROOM_SOON;
}

static void advance(node *self, job *waiting, pass *so_far) {
    resident *worker = find_for_route(self, waiting->route);
    if (!waiting->route)
        start_planning(self, waiting->target);
    else if (!worker && !so_far->needs_room)
        find_room(self, waiting, so_far);
    else if (worker && worker->state == RESIDENT_READY && !worker->held)
        resident_run(worker, waiting);
    if (waiting->state != JOB_QUEUED)
        return;
    if (worker && worker->state == RESIDENT_LOADING && !waiting->told_loading)
        tell_client(waiting, &waiting->told_loading,
                    json_pack("{s:s, s:O}", "type", "loading", "model", json_object_get(waiting->route, "name")));
    else if (!waiting->told_queued && so_far->requests > 0)
        tell_client(waiting, &waiting->told_queued,
                    json_pack("{s:s, s:I}", "type", "queued", "ahead", (json_int_t)so_far->requests));
}

static void advance_forgetting(node *self) {
    bool pending = false;
    for (resident *worker = self->residents; worker; worker = worker->next) {
        json_t *owner = json_array_get(worker->to_forget, 0);
        if (owner && worker->state == RESIDENT_READY)
            resident_run_task(worker, TASK_FORGET, json_pack("{s:s, s:O}", "op", "forget", "owner", owner));
        pending |= owner != NULL;
    }
    for (job *each = self->jobs; each && !pending; each = each->next)
        if (each->state == JOB_FORGETTING)
            job_answer(each, "result", NULL);
}

static void follow_warm_setting(node *self) {
    json_t *model = json_object_get(self->settings, "always_warm");
    json_t *target = json_pack("{s:O*}", "model", model);
    buffer text = {0};
    json_append_to(&text, target, JSON_COMPACT);
    if (!text_equals(self->warm_target, model ? text.data : NULL)) {
        free(self->warm_target);
        self->warm_target = model ? buffer_take(&text) : NULL;
        json_decref(self->warm_route);
        self->warm_route = NULL;
        set_warm_failure(self, NULL);
    }
    buffer_free(&text);
    json_decref(target);
}

static bool holds_warm_model(const node *self) {
    for (const resident *worker = self->residents; worker; worker = worker->next)
        if (residency_is_always_warm(worker))
            return true;
    return false;
}

/* The always-warm model is loaded while no request waits, and only into memory that is free. */
static void keep_warm(node *self, bool requests_wait) {
    if (uv_now(&self->loop) < self->warm_retry_at)
        return;
    self->warm_retry_at = uv_now(&self->loop) + WARM_RECHECK_MS;
    follow_warm_setting(self);
    if (!self->warm_target)
        return;
    json_t *route = route_find(self, self->warm_target);
    if (!route) {
        start_planning(self, self->warm_target);
        return;
    }
    json_decref(self->warm_route);
    self->warm_route = json_incref(route);
    hearth_error error;
    if (holds_warm_model(self))
        set_warm_failure(self, NULL);
    else if (!requests_wait && residency_make_room(self, route, false, &error) == ROOM_FREE)
        start_loading(self, self->warm_target, route);
    else if (!requests_wait)
        set_warm_failure(self, json_from_error(&error));
}

void node_schedule(node *self) {
    for (resident *worker = self->residents; worker; worker = worker->next)
        worker->held = false;
    advance_forgetting(self);
    pass so_far = {.requests = jobs_in_state(self, JOB_RUNNING)};
    for (job *each = self->jobs; each; each = each->next) {
        if (each->state != JOB_QUEUED)
            continue;
        advance(self, each, &so_far);
        so_far.requests += each->state != JOB_ANSWERED;
    }
    bool requests_wait = so_far.requests > 0 || jobs_in_state(self, JOB_FORGETTING) > 0;
    keep_warm(self, requests_wait);
    resident *spare = find_in_state(self, RESIDENT_SPARE);
    if (spare && !so_far.needs_room)
        resident_stop(spare, "it was not needed");
    idle_schedule(self, requests_wait);
}
