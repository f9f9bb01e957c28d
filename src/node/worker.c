#include "node/worker.h"

#include "chat/format.h"
#include "node/ops.h"
#include "node/status.h"
#include "session/model.h"
#include "session/session.h"
#include "silicon/memory.h"
#include "silicon/plan.h"

#define IDLE_WAKE_MS 1000

typedef struct worker_process {
    worker work;
    json_t *target; /* what `planned` was made for */
    model_plan planned;
    json_t *plan_shown;
    int64_t profiles_stamp; /* as of `plan_shown` */
    json_t *counters, *last_report;
    bool is_spent; /* so the node must replace it, as after its session's death */
} worker_process;

static hearth_status make_plan(worker_process *self, json_t *target, hearth_error *error) {
    plan_free(&self->planned);
    json_decref(self->target);
    self->target = NULL;
    TRY(plan_make(target, &self->planned, error));
    self->target = json_incref(target);
    return HEARTH_OK;
}

/* All that decides whether one worker can stand in for another. */
static json_t *options_json(const hearth_model_options *options) {
    return json_pack("[s?, s?, s?, s?, I, I, I, b, I, I]", options->engine, options->device, options->kv_type,
                     options->engine_options, (json_int_t)options->context, (json_int_t)options->threads,
                     (json_int_t)options->grid, options->no_cache, (json_int_t)options->cache_disk_bytes,
                     (json_int_t)options->cache_memory_bytes);
}

static hearth_status run_plan(worker_process *self, json_t *target, json_t **route, hearth_error *error) {
    TRY(make_plan(self, target, error));
    const model_plan *made = &self->planned;
    *route = json_pack("{s:o, s:o, s:O*, s:o, s:I, s:o}", "name", json_from_text(made->artifact.name), "path",
                       json_from_text(made->artifact.path), "asked_path", json_object_get(target, "model"), "options",
                       options_json(&made->options), "bytes", (json_int_t)made->bytes, "plan", plan_json(made, NULL));
    return HEARTH_OK;
}

/* A model may be certified while it is resident. */
static void refresh_plan_shown(worker_process *self) {
    int64_t stamp = plan_profiles_stamp();
    if (self->plan_shown && stamp == self->profiles_stamp)
        return;
    json_decref(self->plan_shown);
    self->plan_shown = plan_json(&self->planned, self->work.model);
    self->profiles_stamp = stamp;
}

static hearth_status run_load(worker_process *self, json_t *target, json_t **shown, hearth_error *error) {
    if (!json_equal(target, self->target))
        TRY(make_plan(self, target, error));
    TRY(hearth_model_open(self->planned.artifact.path, &self->planned.options, &self->work.model, error));
    TRY(hearth_session_open(self->work.model, &self->work.session, error));
    channel_set_session(&self->work.channel, self->work.session);
    refresh_plan_shown(self);
    *shown = json_incref(self->plan_shown);
    return HEARTH_OK;
}

static void count_usage(worker_process *self, const json_t *usage) {
    status_add_counters(self->counters, usage);
    json_t *request = json_pack("{s:i, s:i}", "requests", 1, "hits", json_integer_at(usage, "cached_tokens", 0) > 0);
    status_add_counters(self->counters, request);
    json_decref(request);
}

static hearth_status run_op(worker_process *self, json_t *request, bool from_client, json_t **result,
                            hearth_error *error) {
    const worker_op *op = worker_op_named(json_text_at(request, "op", ""));
    if (!op || (from_client && !op->for_clients))
        return FAIL(error, HEARTH_INVALID, "the request names no op that a model has");
    if (self->work.channel.cancelled)
        return FAIL(error, HEARTH_CANCELLED, "the request was cancelled");
    refresh_plan_shown(self);
    plan_apply(self->plan_shown, request);
    TRY(op->run(&self->work, request, result, error));
    if (op->counted)
        count_usage(self, json_object_get(*result, "usage"));
    if (from_client)
        json_object_set(*result, "plan", self->plan_shown);
    return HEARTH_OK;
}

static hearth_status run_task(worker_process *self, wire_message task, json_t **result, hearth_error *error) {
    json_t *request = NULL;
    TRY(wire_parse(task, &request, error));
    hearth_status status = wire_is(task, "plan")   ? run_plan(self, request, result, error)
                           : wire_is(task, "load") ? run_load(self, request, result, error)
                                                   : run_op(self, request, wire_is(task, "run"), result, error);
    json_decref(request);
    return status;
}

/* What the node shows in its status and decides by. It is sent only when it has changed. */
static void report(worker_process *self) {
    worker *work = &self->work;
    if (!work->session)
        return;
    bool dead = hearth_session_is_dead(work->session);
    hearth_memory memory = dead ? (hearth_memory){-1, -1, -1} : hearth_session_memory(work->session);
    size_t hot_tokens = 0;
    hearth_session_tokens(work->session, &hot_tokens);
    json_t *now =
        json_pack("{s:b, s:b, s:o*, s:o, s:I, s:o, s:o, s:o?}", "dead", dead || self->is_spent, "replay",
                  work->last_turn != NULL, "watch", work->watch, "counters", json_copy(self->counters), "hot_tokens",
                  (json_int_t)hot_tokens, "kv_bytes", json_from_measure(memory.kv_bytes), "device_bytes",
                  json_from_measure(memory.device_bytes), "store", model_store_json(work->model));
    if (work->watch || !json_equal(now, self->last_report))
        channel_send("report", now);
    work->watch = NULL;
    json_decref(self->last_report);
    self->last_report = now;
}

/* The report goes first, so that a status taken after the answer counts it. State is stored once the answer is out. */
static void serve_task(worker_process *self, wire_message task) {
    hearth_error error = {0};
    json_t *result = NULL;
    channel_send("began", NULL);
    hearth_status status = run_task(self, task, &result, &error);
    if (status != HEARTH_OK) {
        json_decref(result);
        result = json_from_error(&error);
    }
    if (status == HEARTH_TOO_LARGE && self->work.model)
        self->is_spent = chat_format_is_spent(self->work.model);
    report(self);
    channel_send(status == HEARTH_OK ? "result" : "error", result);
    json_decref(result);
    if (self->work.session && !hearth_session_is_dead(self->work.session)) {
        session_clear_cancel(self->work.session);
        hearth_session_store(self->work.session, NULL);
    }
}

static void close_model(worker *work) {
    channel_set_session(&work->channel, NULL);
    if (work->session) {
        session_clear_cancel(work->session);
        hearth_session_close(work->session);
    }
    if (work->model)
        hearth_model_close(work->model);
}

hearth_status worker_run(bool (*interrupted)(void), hearth_error *error) {
    /* The channel's thread may outlive this call. */
    static worker_process self;
    TRY(channel_open(&self.work.channel, error));
    self.counters = json_object();
    self.work.warm_requests = json_object();
    buffer line = {0};
    while (channel_take(&self.work.channel, IDLE_WAKE_MS, &line) && !interrupted()) {
        if (line.size)
            serve_task(&self, (wire_message){line.data, line.size});
        else
            report(&self);
        buffer_free(&line);
    }
    buffer_free(&line);
    close_model(&self.work);
    return HEARTH_OK;
}
