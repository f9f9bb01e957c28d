#include "silicon/probe.h"

#include "base/text.h"
#include "engine/engine.h"
#include "silicon/child.h"
#include "silicon/hardware.h"
#include "silicon/memory.h"
#include "silicon/profile.h"
#include "silicon/runtime.h"

#define DESCRIBE_TIMEOUT_MS 30000

hearth_status probe_describe(const json_t *request, json_t **result, hearth_error *error) {
    return runtime_description(json_text_at(request, "backend", ""), result, error);
}

static json_t *probe_runtime(const char *backend) {
    json_t *runtime =
        json_pack("{s:o, s:b, s:n, s:[], s:[], s:[], s:n, s:[]}", "backend", json_from_text(backend), "available",
                  false, "version", "devices", "providers", "model_formats", "capabilities", "known_limitations");
    json_t *description;
    hearth_error reason;
    if (child_call("describe", runtime, DESCRIBE_TIMEOUT_MS, &description, &reason) != HEARTH_OK) {
        json_array_append_new(json_object_get(runtime, "known_limitations"), json_from_text(reason.message));
        return runtime;
    }
    json_object_update_new(runtime, description);
    json_object_set_new(runtime, "available", json_true());
    return runtime;
}

/* By backend. Hearth's own engines are listed even when they are missing. */
static json_t *probe_runtimes(void) {
    json_t *runtimes = json_pack("{s:n, s:n, s:n}", "llamacpp", "openvino", "ortgenai"), *unused;
    string_list names = {0};
    engine_names(&names);
    for (size_t i = 0; i < names.count; i++)
        json_object_set_new(runtimes, names.items[i], json_null());
    string_list_free(&names);
    const char *backend;
    json_object_foreach (runtimes, backend, unused)
        json_object_set_new(runtimes, backend, probe_runtime(backend));
    return runtimes;
}

static bool any_engine_lists(json_t *runtimes, const char *device_class) {
    const char *backend;
    json_t *runtime;
    json_object_foreach (runtimes, backend, runtime) {
        const json_t *devices = json_object_get(runtime, "devices");
        for (size_t i = 0; i < json_array_size(devices); i++)
            if (text_equals(json_text_at(json_array_get(devices, i), "class", NULL), device_class))
                return true;
    }
    return false;
}

static const char *why_unusable(const json_t *device, json_t *runtimes) {
    const char *device_class = json_text_at(device, "class", "");
    if (!text_equals(device_class, "cpu") && !json_text_at(device, "driver", NULL))
        return "no kernel driver is bound to it";
    if (any_engine_lists(runtimes, device_class))
        return NULL;
    return "no installed engine lists a device of its class; it needs its maker's runtime and an engine built for it";
}

static json_t *list_unsupported(const json_t *devices, json_t *runtimes) {
    json_t *unsupported = json_array(), *runtime;
    const char *backend;
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        const char *reason = why_unusable(device, runtimes);
        if (reason)
            json_array_append_new(
                unsupported, json_pack("{s:s, s:s}", "what", json_text_at(device, "name", "CPU"), "reason", reason));
    }
    json_object_foreach (runtimes, backend, runtime) {
        if (!json_flag_at(runtime, "available", false))
            json_array_append_new(unsupported,
                                  json_pack("{s:s, s:O}", "what", backend, "reason",
                                            json_array_get(json_object_get(runtime, "known_limitations"), 0)));
    }
    return unsupported;
}

static bool suits_hardware(const json_t *profile, const char *hardware) {
    const json_t *signs = json_object_get(profile, "matches");
    for (size_t i = 0; i < json_array_size(signs); i++)
        if (strstr(hardware, json_string_value(json_array_get(signs, i))))
            return true;
    return false;
}

static json_t *list_profiles(json_t *starting, const json_t *hardware, const json_t *runtimes) {
    json_t *profiles = profiles_stored();
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        json_t *profile = json_array_get(profiles, i);
        char *stale = profile_staleness(profile, json_object_get(runtimes, json_text_at(profile, "runtime", "")));
        json_object_set_new(profile, "stale", json_from_text(stale));
        free(stale);
    }
    buffer text = {0};
    json_append_to(&text, hardware, JSON_COMPACT);
    for (size_t i = 0; i < json_array_size(starting); i++)
        if (suits_hardware(json_array_get(starting, i), buffer_text(&text)))
            json_array_append(profiles, json_array_get(starting, i));
    buffer_free(&text);
    return profiles;
}

hearth_status probe_run(const char *root, json_t **probe, hearth_error *error) {
    json_t *starting;
    TRY(profiles_starting(&starting, error));
    system_memory memory = system_memory_read(root);
    json_t *runtimes = probe_runtimes(), *listed = json_array(), *runtime;
    const char *backend;
    json_object_foreach (runtimes, backend, runtime)
        json_array_append(listed, runtime);
    *probe = hardware_read(root);
    json_object_update_new(*probe, json_pack("{s:o, s:o, s:o, s:o, s:o}", "memory", system_memory_json(&memory), "swap",
                                             system_swap_json(&memory), "runtimes", listed, "unsupported",
                                             list_unsupported(json_object_get(*probe, "devices"), runtimes), "profiles",
                                             list_profiles(starting, *probe, runtimes)));
    json_decref(runtimes);
    json_decref(starting);
    return HEARTH_OK;
}
