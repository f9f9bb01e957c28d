#include "silicon/profile.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "models/names.h"
#include "session/model.h"
#include "silicon/runtime.h"

#define PROFILE_VERSION 1

static char *profile_path(const char *id) {
    char *name = xformat("profiles/%s.json", id);
    char *path = home_path(HOME_DATA, name);
    free(name);
    return path;
}

/* People edit these by hand, and the planner would pass over a value of another type. */
static hearth_status check_settings(const json_t *profile, const char *path, hearth_error *error) {
    static const struct {
        const char *key, *wanted;
        json_type type;
    } settings[] = {
        {"model", "a string", JSON_STRING},       {"runtime", "a string", JSON_STRING},
        {"format", "a string", JSON_STRING},      {"device", "a string", JSON_STRING},
        {"kv_type", "a string", JSON_STRING},     {"threads", "a whole number", JSON_INTEGER},
        {"grid", "a whole number", JSON_INTEGER}, {"engine_options", "an object", JSON_OBJECT},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const json_t *value = json_object_get(profile, settings[i].key);
        if (value && !json_is_null(value) && json_typeof(value) != settings[i].type)
            return FAIL(error, HEARTH_INVALID, "%s: \"%s\" must be %s, or null", path, settings[i].key,
                        settings[i].wanted);
    }
    return HEARTH_OK;
}

static hearth_status read_stored(const char *id, json_t **profile, hearth_error *error) {
    char *path = profile_path(id);
    *profile = NULL;
    hearth_status status = name_is_plain(id) ? json_read_file(path, 4 * MIB, profile, error) : HEARTH_NOT_FOUND;
    int64_t version = json_integer_at(*profile, "version", 0);
    if (status == HEARTH_OK && version > PROFILE_VERSION)
        status = FAIL(error, HEARTH_UNSUPPORTED, "%s was written by a later Hearth; upgrade to use it", path);
    else if (status == HEARTH_OK && (version != PROFILE_VERSION || !text_equals(json_text_at(*profile, "id", ""), id)))
        status = FAIL(error, HEARTH_CORRUPT, "%s needs \"version\": 1 and its file's name as \"id\"", path);
    else if (status == HEARTH_OK)
        status = check_settings(*profile, path, error);
    if (status != HEARTH_OK) {
        json_decref(*profile);
        *profile = NULL;
    }
    free(path);
    return status;
}

hearth_status profiles_starting(json_t **profiles, hearth_error *error) {
    char *path = installed_path("share/hearth/profiles.json");
    hearth_status status = json_read_file(path, MIB, profiles, error);
    free(path);
    return status;
}

hearth_status profile_load(const char *id, json_t **profile, hearth_error *error) {
    hearth_status status = read_stored(id, profile, error);
    if (status != HEARTH_NOT_FOUND)
        return status;
    json_t *starting;
    TRY(profiles_starting(&starting, error));
    for (size_t i = 0; i < json_array_size(starting) && !*profile; i++)
        if (text_equals(json_text_at(json_array_get(starting, i), "id", NULL), id))
            *profile = json_incref(json_array_get(starting, i));
    json_decref(starting);
    return *profile
               ? HEARTH_OK
               : FAIL(error, HEARTH_NOT_FOUND, "there is no profile \"%s\"; `hearth silicon probe` lists them", id);
}

json_t *profiles_stored(void) {
    json_t *profiles = json_array(), *profile;
    char *folder = home_path(HOME_DATA, "profiles");
    string_list names = {0};
    folder_list(folder, &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        if (!text_ends_with(names.items[i], ".json"))
            continue;
        *strrchr(names.items[i], '.') = '\0';
        if (read_stored(names.items[i], &profile, NULL) == HEARTH_OK)
            json_array_append_new(profiles, profile);
    }
    string_list_free(&names);
    free(folder);
    return profiles;
}

hearth_status profile_save(const json_t *profile, hearth_error *error) {
    const char *id = json_text_at(profile, "id", "");
    if (!name_is_plain(id))
        return FAIL(error, HEARTH_INVALID, "\"%s\" cannot be a profile's id", id);
    json_t *before;
    hearth_status status = read_stored(id, &before, error);
    json_decref(before);
    if (status == HEARTH_UNSUPPORTED)
        return status;
    char *folder, *path = profile_path(id);
    status = home_folder(HOME_DATA, "profiles", &folder, error);
    if (status == HEARTH_OK)
        status = json_write_file(path, profile, error);
    free(folder);
    free(path);
    return status;
}

bool profile_failed(const json_t *profile, const char *tier) {
    const json_t *tiers = json_object_get(json_object_get(profile, "certification"), "tiers");
    return text_equals(json_text_at(tiers, tier, NULL), "failed");
}

/* All that can be compared without opening the model. */
static json_t *seen_now(const json_t *profile, const json_t *runtime) {
    const json_t *device = runtime_device_named(runtime, json_text_at(profile, "device", ""));
    model_artifact artifact;
    models_resolve(json_text_at(profile, "model", ""), &artifact, NULL);
    json_t *seen = json_pack("{s:O?, s:O?, s:O?, s:[I, I]}", "engine", json_object_get(runtime, "version"), "device",
                             json_object_get(device, "description"), "driver", json_object_get(device, "driver"),
                             "model", (json_int_t)artifact.bytes, (json_int_t)artifact.modified_ms);
    model_artifact_free(&artifact);
    return seen;
}

char *profile_staleness(const json_t *profile, const json_t *runtime) {
    const json_t *then = json_object_get(profile, "seen");
    json_t *now = seen_now(profile, runtime), *value;
    const char *key;
    char *reason = NULL;
    json_object_foreach (now, key, value) {
        const json_t *pinned = json_object_get(then, key);
        if (reason || json_equal(value, pinned))
            continue;
        reason = json_is_string(value) && json_is_string(pinned)
                     ? xformat("the %s was %s and is now %s", key, json_string_value(pinned), json_string_value(value))
                     : xformat("the %s has changed or gone", key);
    }
    json_decref(now);
    return reason;
}

/* What is not readable in the id, such as a path or engine options, goes into a short digest. */
static json_t *id_of(const model_plan *plan, const hearth_profile *opened) {
    const char *options = plan->options.engine_options;
    buffer text = {0};
    buffer_format(&text, "%.60s-%.12s-%.16s-%.16s", plan->artifact.name, opened->weights, opened->runtime,
                  opened->device);
    if (!plan->artifact.record || options || !text_equals(plan->options.kv_type, "f16")) {
        char *rest = xformat("%s\n%s\n%s", plan->artifact.id, options ? options : "", plan->options.kv_type);
        buffer_format(&text, "-%.6s", digest_text(digest_of(rest, strlen(rest))).text);
        free(rest);
    }
    char *id = name_of_source(text.data);
    json_t *value = json_string(id + strspn(id, ".-"));
    free(id);
    buffer_free(&text);
    return value;
}

static const char *const pinned_keys[] = {"runtime_version",
                                          "driver_version",
                                          "provider_version",
                                          "execution_provider",
                                          "os",
                                          "arch",
                                          "model_digest",
                                          "template_digest",
                                          "seen"};

static json_t *new_profile(const model_plan *plan, const hearth_model *opened, const json_t *runtime) {
    static const char *const copied[] = {"model_family",
                                         "format",
                                         "runtime",
                                         "execution_provider",
                                         "os",
                                         "arch",
                                         "device",
                                         "device_class",
                                         "weights",
                                         "runtime_version",
                                         "driver_version",
                                         "provider_version"};
    const hearth_capabilities *can = hearth_model_capabilities(opened);
    /* A model may fix its own KV type, whatever the default. */
    bool is_a_setting = text_equals(plan->options.kv_type, plan->facts.kv_type);
    json_t *facts = model_profile_json(opened);
    json_t *profile = json_pack("{s:i, s:o, s:o}", "version", PROFILE_VERSION, "id",
                                id_of(plan, hearth_model_profile(opened)), "model", json_from_text(plan->artifact.id));
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        json_object_set(profile, copied[i], json_object_get(facts, copied[i]));
    json_object_update_new(
        profile,
        json_pack("{s:O?, s:O?, s:o, s:s?, s:o?, s:n, s:n, s:n, s:n, s:n, s:n, s:b, s:b, s:b, s:n, s:[]}",
                  "model_digest", json_object_get(model_identity(opened), "model"), "template_digest",
                  json_object_get(model_identity(opened), "chat_template"), "seen", seen_now(profile, runtime),
                  "kv_type", is_a_setting ? plan->options.kv_type : NULL, "engine_options",
                  plan->options.engine_options ? json_loads(plan->options.engine_options, 0, NULL) : NULL, "threads",
                  "grid", "measured", "max_tested_context", "max_tested_hot_prefix", "max_tested_suffix",
                  "supports_append", can->can_append_tokens, "supports_rewind", can->can_rewind_to_token,
                  "supports_snapshot", can->can_snapshot_kv, "certification", "warnings"));
    json_decref(facts);
    return profile;
}

hearth_status profile_of(const model_plan *plan, const hearth_model *opened, json_t **profile, hearth_error *error) {
    json_t *runtime, *stored;
    TRY(runtime_description(plan->options.engine, &runtime, error));
    json_t *fresh = new_profile(plan, opened, runtime);
    bool holds = read_stored(json_text_at(fresh, "id", ""), &stored, NULL) == HEARTH_OK;
    for (size_t i = 0; i < COUNT_OF(pinned_keys) && holds; i++)
        holds = json_equal(json_object_get(stored, pinned_keys[i]), json_object_get(fresh, pinned_keys[i]));
    *profile = json_incref(holds ? stored : fresh);
    json_decref(stored);
    json_decref(fresh);
    json_decref(runtime);
    return HEARTH_OK;
}
