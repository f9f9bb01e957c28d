#include "node/status.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "node/node.h"
#include "silicon/memory.h"
#include "store/store.h"

#define MAX_UNLOADED 8

static const char *const counter_names[] = {
    "requests", "hits", "prompt_tokens", "cached_tokens", "restored_tokens", "evaluated_tokens"};

void status_add_counters(json_t *sum, const json_t *counters) {
    for (size_t i = 0; i < COUNT_OF(counter_names); i++) {
        const char *name = counter_names[i];
        json_object_set_new(sum, name,
                            json_integer(json_integer_at(sum, name, 0) + json_integer_at(counters, name, 0)));
    }
}

static json_t *ratio(const json_t *counters, const char *part, const char *whole) {
    double total = json_number_at(counters, whole, 0);
    return total > 0 ? json_real(json_number_at(counters, part, 0) / total) : json_null();
}

static void add_rates(json_t *counters) {
    json_object_set_new(counters, "hit_rate", ratio(counters, "hits", "requests"));
    json_object_set_new(counters, "token_hit_rate", ratio(counters, "cached_tokens", "prompt_tokens"));
}

static const json_t *counters_of(const resident *worker) { return json_object_get(worker->report, "counters"); }

static json_t *model_summary(const resident *worker) {
    json_t *model = json_pack("{s:O, s:O, s:o}", "model", json_object_get(worker->route, "name"), "path",
                              json_object_get(worker->route, "path"), "load_ms",
                              worker->load_ms > 0 ? json_real(worker->load_ms) : json_null());
    status_add_counters(model, counters_of(worker));
    add_rates(model);
    return model;
}

void status_record_unload(node *self, const resident *worker) {
    json_t *model = model_summary(worker);
    bool orderly = !worker->exit_code && !worker->exit_signal;
    json_object_set_new(model, "unload_ms", orderly ? json_real(clock_ms() - worker->changed_ms) : json_null());
    json_object_set_new(model, "reason", json_from_text(worker->stop_reason));
    json_array_append_new(self->unloaded, model);
    if (json_array_size(self->unloaded) > MAX_UNLOADED)
        json_array_remove(self->unloaded, 0);
    status_add_counters(self->totals, counters_of(worker));
}

static const char *state_name(const resident *worker) {
    switch (worker->state) {
    case RESIDENT_READY:
        return "idle";
    case RESIDENT_BUSY:
        return worker->task >= TASK_REPLAY ? "warming" : "busy";
    case RESIDENT_STOPPING:
        return "unloading";
    default:
        return "loading";
    }
}

static json_t *model_json(const resident *worker) {
    process_memory memory = process_memory_read("/", worker->process.pid);
    json_t *model = model_summary(worker);
    json_object_update_new(
        model,
        json_pack("{s:i, s:s, s:b, s:O, s:o, s:o, s:o, s:O?, s:O?, s:O?, s:O?, s:O?}", "pid", worker->process.pid,
                  "state", state_name(worker), "always_warm", residency_is_always_warm(worker), "estimated_bytes",
                  json_object_get(worker->route, "bytes"), "resident_bytes", json_from_measure(memory.resident),
                  "peak_bytes", json_from_measure(memory.peak), "swapped_bytes", json_from_measure(memory.swapped),
                  "kv_bytes", json_object_get(worker->report, "kv_bytes"), "device_bytes",
                  json_object_get(worker->report, "device_bytes"), "hot_tokens",
                  json_object_get(worker->report, "hot_tokens"), "store", json_object_get(worker->report, "store"),
                  "plan", worker->plan ? worker->plan : json_object_get(worker->route, "plan")));
    json_object_set_new(model, "replay_pending", json_boolean(json_flag_at(worker->report, "replay", false)));
    return model;
}

/* Asking the store would make its folder. */
static int64_t cache_bytes(void) {
    char *folder = home_path(HOME_CACHE, "");
    bool exists = file_stat(folder).kind != FILE_ABSENT;
    free(folder);
    return exists ? store_disk_bytes() : 0;
}

json_t *status_without_node(void) {
    system_memory memory = system_memory_read("/");
    return json_pack("{s:b, s:[], s:o, s:o, s:{s:o}}", "running", false, "models", "memory",
                     system_memory_json(&memory), "swap", system_swap_json(&memory), "cache", "disk_bytes",
                     json_from_measure(cache_bytes()));
}

static json_t *always_warm_json(const node *self) {
    json_t *model = json_object_get(self->settings, "always_warm");
    return model ? json_pack("{s:O, s:O?}", "model", model, "error", self->warm_failure) : json_null();
}

json_t *status_json(const node *self) {
    json_t *status = status_without_node();
    json_t *cache = json_object_get(status, "cache");
    status_add_counters(cache, self->totals);
    for (const resident *worker = self->residents; worker; worker = worker->next) {
        if (!worker->route)
            continue;
        json_array_insert_new(json_object_get(status, "models"), 0, model_json(worker));
        status_add_counters(cache, counters_of(worker));
    }
    add_rates(cache);
    int64_t limit_mb = json_integer_at(self->settings, "memory_limit_mb", -1);
    json_object_set_new(json_object_get(status, "memory"), "limit_bytes", json_from_measure(limit_mb * (int64_t)MIB));
    json_object_update_new(
        status, json_pack("{s:b, s:i, s:s, s:b, s:I, s:o, s:I, s:I, s:O, s:o, s:o}", "running", true, "pid",
                          (int)uv_os_getpid(), "version", HEARTH_VERSION, "foreground", self->foreground, "uptime_ms",
                          (json_int_t)(uv_now(&self->loop) - self->started_at), "resident_bytes",
                          json_from_measure(process_memory_read("/", uv_os_getpid()).resident), "running_requests",
                          (json_int_t)jobs_in_state(self, JOB_RUNNING), "queued_requests",
                          (json_int_t)jobs_in_state(self, JOB_QUEUED), "unloaded", self->unloaded, "always_warm",
                          always_warm_json(self), "workspaces", watches_json(self)));
    return status;
}
