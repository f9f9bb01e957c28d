#include "routes.h"

#include "base/text.h"

#include <ctype.h>

/* Whether "GPU.1" is named by "gpu.1" or by "gpu". */
static bool is_named_by(const char *device, const char *name) {
    size_t at = 0;
    while (name[at] && tolower((unsigned char)name[at]) == tolower((unsigned char)device[at]))
        at++;
    return !name[at] && (!device[at] || device[at] == '.');
}

const char *route_class(const char *device) {
    static const char *const classes[] = {"cpu", "gpu", "npu"};
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (is_named_by(device, classes[i]))
            return classes[i];
    return NULL;
}

/* Paged attention works on Hearth's own memory, which only the CPU can use in place. */
static bool runs_paged(const char *device) { return text_equals(route_class(device), "cpu"); }

static void add_routes(const char *wanted, const char *attention, const json_t *present, route_list *routes) {
    for (size_t i = 0; i < json_array_size(present); i++) {
        const char *device = json_string_value(json_array_get(present, i));
        if (!route_class(device) || !is_named_by(device, wanted))
            continue;
        if (runs_paged(device) && !text_equals(attention, "stateful"))
            LIST_PUSH(routes, (route){device, route_class(device), true});
        if (!text_equals(attention, "paged"))
            LIST_PUSH(routes, (route){device, route_class(device), false});
    }
}

static hearth_status check_attention(const char *wanted, const char *attention, hearth_error *error) {
    if (text_equals(attention, "sparse"))
        return FAIL(error, HEARTH_UNSUPPORTED,
                    "sparse attention is not offered: some GPUs reject it, and it makes answers depend on the cache; "
                    "leave the option out for dense attention");
    if (!text_equals(attention, "auto") && !text_equals(attention, "paged") && !text_equals(attention, "stateful"))
        return FAIL(error, HEARTH_INVALID, "attention is \"auto\", \"paged\" or \"stateful\", not \"%s\"", attention);
    if (text_equals(attention, "paged") && route_class(wanted) && !runs_paged(wanted))
        return FAIL(
            error, HEARTH_UNSUPPORTED,
            "paged attention does not run on the device %s; leave the attention option out, or use --device cpu",
            wanted);
    return HEARTH_OK;
}

hearth_status routes_plan(const char *wanted, const char *attention, const json_t *present, route_list *routes,
                          hearth_error *error) {
    TRY(check_attention(wanted, attention, error));
    if (is_named_by(wanted, "auto")) {
        /* An NPU cannot append, so it would evaluate every prompt whole: it is used only when named. */
        add_routes("gpu", attention, present, routes);
        add_routes("cpu", attention, present, routes);
    } else {
        add_routes(wanted, attention, present, routes);
    }
    if (routes->count > 0)
        return HEARTH_OK;
    buffer names = {0};
    for (size_t i = 0; i < json_array_size(present); i++)
        buffer_format(&names, ", %s", json_string_value(json_array_get(present, i)));
    hearth_status status = FAIL(error, HEARTH_NOT_FOUND,
                                "OpenVINO has no device \"%s\" here; install Intel's driver for it and check that you "
                                "are in the render group, or choose with --device from: auto%s",
                                wanted, buffer_text(&names));
    buffer_free(&names);
    return status;
}
