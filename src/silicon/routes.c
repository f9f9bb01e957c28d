#include "silicon/routes.h"

#include "base/text.h"
#include "silicon/profile.h"
#include "silicon/runtime.h"

#include <math.h>
#include <strings.h>

bool route_is_candidate(const model_list *matches, size_t index) {
    return index == 0 || !text_equals(matches->items[index - 1].format, matches->items[index].format);
}

bool route_has_device(const json_t *target, const char *name, const char *device_class) {
    const char *asked = json_text_at(target, "device", "auto");
    return strcasecmp(asked, "auto") == 0 || strcasecmp(asked, name) == 0 || strcasecmp(asked, device_class) == 0;
}

const char *route_flaw(const json_t *measured) {
    if (!json_flag_at(measured, "exact", false))
        return "it cannot reuse state exactly";
    return json_flag_at(measured, "agrees_with_cpu", true) ? NULL : "its output disagrees with the CPU's";
}

static bool serves(const json_t *profile, const json_t *target, const model_list *matches) {
    bool has_model = false;
    for (size_t i = 0; i < matches->count; i++)
        has_model |=
            route_is_candidate(matches, i) && text_equals(matches->items[i].id, json_text_at(profile, "model", ""));
    return has_model && json_is_object(json_object_get(profile, "measured")) &&
           !json_is_object(json_object_get(profile, "engine_options")) &&
           text_equals(json_text_at(profile, "kv_type", "f16"), json_text_at(target, "kv_type", "f16")) &&
           route_has_device(target, json_text_at(profile, "device", ""), json_text_at(profile, "device_class", ""));
}

static bool fits(const json_t *measured, const json_t *target) {
    double context = json_number_at(measured, "context", 0);
    double more_tokens = json_number_at(target, "ctx", context) - context;
    return json_number_at(measured, "planned_bytes", 0) +
               more_tokens * json_number_at(measured, "kv_bytes_per_token", 0) <=
           json_number_at(measured, "room_bytes", INFINITY);
}

char *route_staleness(const json_t *profile) {
    json_t *runtime = NULL;
    runtime_description(json_text_at(profile, "runtime", ""), &runtime, NULL);
    char *change = profile_staleness(profile, runtime);
    char *reason = change ? xformat("it is stale, as %s; run `hearth silicon plan` again", change) : NULL;
    json_decref(runtime);
    free(change);
    return reason;
}

static char *objection(const json_t *profile, const json_t *target) {
    const json_t *measured = json_object_get(profile, "measured");
    if (route_flaw(measured))
        return xstrdup(route_flaw(measured));
    if (profile_failed(profile, "A0") || profile_failed(profile, "A2"))
        return xstrdup("it failed certification");
    if (!fits(measured, target))
        return xstrdup("it does not fit in its device's memory");
    return route_staleness(profile);
}

static double answer_ms(const json_t *profile) {
    return json_number_at(json_object_get(profile, "measured"), "answer_ms", INFINITY);
}

static int faster_first(const void *a, const void *b) {
    double first = answer_ms(*(json_t *const *)a), second = answer_ms(*(json_t *const *)b);
    return (first > second) - (first < second);
}

json_t *route_fastest(const json_t *target, const model_list *matches, json_t *reasons) {
    json_t *stored = profiles_stored(), *best = NULL;
    LIST(json_t *) routes = {0};
    for (size_t i = 0; i < json_array_size(stored); i++)
        if (serves(json_array_get(stored, i), target, matches))
            LIST_PUSH(&routes, json_array_get(stored, i));
    if (routes.count > 1)
        qsort((void *)routes.items, routes.count, sizeof *routes.items, faster_first);
    for (size_t i = 0; i < routes.count; i++) {
        json_t *route = routes.items[i];
        const char *id = json_text_at(route, "id", "");
        char *reason = best ? xformat("it takes %.2f times as long", answer_ms(route) / answer_ms(best))
                            : objection(route, target);
        if (reason) {
            json_array_append_new(reasons, json_sprintf("Not %s: %s.", id, reason));
        } else {
            best = json_incref(route);
            json_array_append_new(reasons,
                                  json_sprintf("%s is the fastest measured route that is exact and fits.", id));
        }
        free(reason);
    }
    free((void *)routes.items);
    json_decref(stored);
    return best;
}
