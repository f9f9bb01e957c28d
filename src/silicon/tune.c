#include "silicon/tune.h"

#include "base/os.h"
#include "base/text.h"
#include "silicon/child.h"
#include "silicon/profile.h"
#include "silicon/routes.h"

#include <math.h>

#define TRIAL_TIMEOUT_MS (15 * 60 * 1000)
#define NOISE 1.03          /* a setting must beat the one before by this much */
#define WORTH_TUNING 2.0    /* a route that is this much slower than the best is left at its defaults */
#define LARGEST_FINE_GRID 8 /* up to this the grid costs nothing, and the core has merged its chunks */

typedef struct route {
    json_t *label; /* artifact, runtime, device */
    bool on_cpu;
    bool wanted;       /* false for a CPU that is tried only for others to be compared with */
    json_t *best;      /* the best trial's answer, with its "settings"; NULL if none ran */
    json_t *reference; /* the likeliest tokens of the same artifact on the CPU */
} route;

typedef struct tuning {
    const json_t *target;
    const model_observer *observer;
    json_t *trials;
    LIST(route) routes;
} tuning;

static hearth_status ask_child(const char *op, json_t *target, json_t **answer, hearth_error *error) {
    json_t *request = json_pack("{s:s, s:o}", "op", op, "target", target);
    hearth_status status = child_call("trial", request, TRIAL_TIMEOUT_MS, answer, error);
    json_decref(request);
    return status;
}

static json_t *target_for(const tuning *run, json_t *label) {
    json_t *target = json_deep_copy(run->target);
    json_object_set(target, "model", json_object_get(label, "artifact"));
    json_object_set(target, "device", json_object_get(label, "device"));
    json_object_set_new(target, "unmeasured", json_true());
    return target;
}

static void log_trial(tuning *run, json_t *label, json_t *settings, const char *key, json_t *outcome) {
    json_t *trial = json_copy(label);
    json_object_set(trial, "settings", settings);
    json_object_set_new(trial, key, outcome);
    json_array_append_new(run->trials, trial);
}

static bool array_holds(const json_t *array, const json_t *value) {
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_equal(json_array_get(array, i), value))
            return true;
    return false;
}

/* Devices round differently, so each one's likeliest token need only be among the other's few likeliest. */
static bool agrees(const json_t *ours, const json_t *theirs, size_t lengths) {
    for (size_t i = 0; i < lengths; i++) {
        const json_t *a = json_array_get(ours, i), *b = json_array_get(theirs, i);
        if (!array_holds(a, json_array_get(b, 0)) || !array_holds(b, json_array_get(a, 0)))
            return false;
    }
    return true;
}

static double cost(const json_t *answer) {
    const json_t *measured = json_object_get(answer, "measured");
    return route_flaw(measured) ? INFINITY : json_number_at(measured, "answer_ms", INFINITY);
}

/* A large grid or a small batch changes the long prompt, and only equal prompts can be compared. */
static void judge_agreement(json_t *answer, const json_t *reference) {
    json_t *measured = json_object_get(answer, "measured");
    const json_t *ours = json_array_get(json_object_get(measured, "prefills"), 1);
    const json_t *theirs = json_array_get(json_object_get(json_object_get(reference, "measured"), "prefills"), 1);
    size_t lengths = json_integer_at(ours, "tokens", 0) == json_integer_at(theirs, "tokens", 0) ? 2 : 1;
    bool same = agrees(json_object_get(answer, "likeliest"), json_object_get(reference, "likeliest"), lengths);
    json_object_set_new(measured, "agrees_with_cpu", json_boolean(same));
}

static void try_settings(tuning *run, route *way, int64_t threads, int64_t grid) {
    if (run->observer->interrupted())
        return;
    json_t *settings = json_object(), *target = target_for(run, way->label), *answer;
    if (threads)
        json_object_set_new(settings, "threads", json_integer(threads));
    if (grid)
        json_object_set_new(settings, "grid", json_integer(grid));
    json_object_update(target, settings);
    run->observer->progress("Trial %zu: %s on %s", json_array_size(run->trials) + 1,
                            json_text_at(way->label, "artifact", ""), json_text_at(way->label, "device", ""));
    hearth_error reason;
    if (ask_child("measure", target, &answer, &reason) != HEARTH_OK) {
        log_trial(run, way->label, settings, "error", json_from_error(&reason));
    } else {
        if (way->reference)
            judge_agreement(answer, way->reference);
        json_object_set(answer, "settings", settings);
        log_trial(run, way->label, settings, "measured", json_incref(json_object_get(answer, "measured")));
        if (!way->best || cost(answer) * NOISE < cost(way->best)) {
            json_decref(way->best);
            way->best = json_incref(answer);
        }
        json_decref(answer);
    }
    json_decref(settings);
}

static bool is_wanted(const tuning *run, const json_t *device) {
    return route_has_device(run->target, json_text_at(device, "name", ""), json_text_at(device, "class", ""));
}

static void add_routes(tuning *run, const char *artifact, const json_t *offer) {
    const json_t *devices = json_object_get(offer, "devices");
    json_t *reference = NULL;
    bool any_wanted = false;
    for (size_t i = 0; i < json_array_size(devices); i++)
        any_wanted |= is_wanted(run, json_array_get(devices, i));
    /* The CPU goes first, as the others are compared with it. */
    for (size_t i = 0; any_wanted && i < 2 * json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i % json_array_size(devices));
        const char *name = json_text_at(device, "name", "");
        route way = {.on_cpu = text_equals(json_text_at(device, "class", ""), "cpu"), .wanted = is_wanted(run, device)};
        if (way.on_cpu != (i < json_array_size(devices)) || !(way.wanted || (way.on_cpu && !reference)))
            continue;
        way.label = json_pack("{s:o, s:s, s:s}", "artifact", json_from_text(artifact), "runtime",
                              json_text_at(json_object_get(offer, "plan"), "runtime", ""), "device", name);
        way.reference = json_incref(reference);
        try_settings(run, &way, 0, 0);
        if (way.on_cpu && !reference)
            reference = way.best;
        LIST_PUSH(&run->routes, way);
    }
}

static void try_artifact(tuning *run, const char *artifact) {
    json_t *label = json_pack("{s:o, s:n, s:s}", "artifact", json_from_text(artifact), "runtime", "device", "auto");
    json_t *offer, *no_settings = json_object();
    hearth_error reason;
    if (ask_child("plan", target_for(run, label), &offer, &reason) == HEARTH_OK)
        add_routes(run, artifact, offer);
    else
        log_trial(run, label, no_settings, "error", json_from_error(&reason));
    json_decref(no_settings);
    json_decref(offer);
    json_decref(label);
}

typedef LIST(int64_t) choices; /* the first is 0: the default */

/* Half the cores suits a CPU with slow cores among fast ones; all hardware threads suit some others. */
static choices thread_choices(const tuning *run, const route *way) {
    choices found = {0};
    int64_t cores = os_physical_cores(), all = uv_available_parallelism();
    LIST_PUSH(&found, 0);
    if (!way->on_cpu || json_object_get(run->target, "threads"))
        return found;
    if (cores >= 8)
        LIST_PUSH(&found, cores * 3 / 4);
    if (cores >= 2)
        LIST_PUSH(&found, cores / 2);
    if (all > cores)
        LIST_PUSH(&found, all);
    return found;
}

static choices grid_choices(const route *way) {
    choices found = {0};
    int64_t grid = json_integer_at(json_object_get(way->best, "measured"), "grid", 0);
    LIST_PUSH(&found, 0);
    if (grid > LARGEST_FINE_GRID) {
        LIST_PUSH(&found, grid / 2);
        LIST_PUSH(&found, grid * 2);
    }
    return found;
}

static void tune_route(tuning *run, route *way, bool exhaustive) {
    choices threads = thread_choices(run, way), grids = grid_choices(way);
    for (size_t t = 1; t < threads.count; t++)
        try_settings(run, way, threads.items[t], 0);
    int64_t best_threads = json_integer_at(json_object_get(way->best, "settings"), "threads", 0);
    for (size_t t = 0; t < threads.count; t++)
        for (size_t g = 1; g < grids.count && (exhaustive || threads.items[t] == best_threads); g++)
            try_settings(run, way, threads.items[t], grids.items[g]);
    free(grids.items);
    free(threads.items);
}

static void tune_routes(tuning *run, bool exhaustive) {
    double least = INFINITY;
    for (size_t i = 0; i < run->routes.count; i++)
        if (run->routes.items[i].wanted)
            least = fmin(least, cost(run->routes.items[i].best));
    for (size_t i = 0; i < run->routes.count; i++) {
        route *way = &run->routes.items[i];
        if (way->wanted && isfinite(cost(way->best)) && (exhaustive || cost(way->best) < least * WORTH_TUNING))
            tune_route(run, way, exhaustive);
    }
}

/* A route that no longer runs must not be chosen for what it once did. */
static hearth_status forget_measurement(const route *way, hearth_error *error) {
    json_t *stored = profiles_stored();
    hearth_status status = HEARTH_OK;
    for (size_t i = 0; i < json_array_size(stored) && status == HEARTH_OK; i++) {
        json_t *profile = json_array_get(stored, i);
        if (json_equal(json_object_get(profile, "model"), json_object_get(way->label, "artifact")) &&
            json_equal(json_object_get(profile, "device"), json_object_get(way->label, "device"))) {
            json_object_set_new(profile, "measured", json_null());
            status = profile_save(profile, error);
        }
    }
    json_decref(stored);
    return status;
}

static hearth_status store_route(const route *way, hearth_error *error) {
    if (!way->best)
        return forget_measurement(way, error);
    json_t *profile = json_object_get(way->best, "profile");
    json_object_update_new(
        profile, json_pack("{s:n, s:n, s:O}", "threads", "grid", "measured", json_object_get(way->best, "measured")));
    json_object_update(profile, json_object_get(way->best, "settings"));
    return profile_save(profile, error);
}

static hearth_status measure_routes(tuning *run, bool exhaustive, hearth_error *error) {
    model_list matches;
    TRY(models_match(json_text_at(run->target, "model", NULL), &matches, error));
    for (size_t i = 0; i < matches.count && !run->observer->interrupted(); i++)
        if (route_is_candidate(&matches, i))
            try_artifact(run, matches.items[i].id);
    model_list_free(&matches);
    tune_routes(run, exhaustive);
    if (run->observer->interrupted())
        return FAIL(error, HEARTH_CANCELLED, "interrupted; the plan is as it was");
    bool any_ran = false;
    for (size_t i = 0; i < run->routes.count; i++) {
        if (!run->routes.items[i].wanted)
            continue;
        TRY(store_route(&run->routes.items[i], error));
        any_ran |= run->routes.items[i].best != NULL;
    }
    if (any_ran)
        return HEARTH_OK;
    const json_t *last_trial = json_array_get(run->trials, json_array_size(run->trials) - 1);
    if (!last_trial)
        return FAIL(error, HEARTH_NOT_FOUND,
                    "no engine for this model has the device \"%s\"; see `hearth silicon probe`",
                    json_text_at(run->target, "device", "auto"));
    hearth_status status = json_to_error(json_object_get(last_trial, "error"), error);
    error_prefix(error, "no route runs this model");
    return failure(status);
}

hearth_status tune_run(const json_t *target, tune_effort effort, const model_observer *observer, json_t **result,
                       hearth_error *error) {
    tuning run = {.target = target, .observer = observer, .trials = json_array()};
    hearth_status status = HEARTH_OK;
    if (effort != TUNE_NONE && !json_object_get(target, "profile"))
        status = measure_routes(&run, effort == TUNE_EXHAUSTIVE, error);
    if (status == HEARTH_OK)
        status = ask_child("plan", json_deep_copy(target), result, error);
    if (status == HEARTH_OK) {
        json_object_del(*result, "devices");
        json_object_set(*result, "trials", run.trials);
    }
    for (size_t i = 0; i < run.routes.count; i++) {
        json_decref(run.routes.items[i].label);
        json_decref(run.routes.items[i].best);
        json_decref(run.routes.items[i].reference);
    }
    free(run.routes.items);
    json_decref(run.trials);
    return status;
}
