#include "base/settings.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

static const struct {
    const char *key;
    json_type type;
} known[] = {
    {"model", JSON_STRING},
    {"always_warm", JSON_STRING},
    {"cache_disk_mb", JSON_INTEGER},
    {"cache_memory_mb", JSON_INTEGER},
    {"memory_limit_mb", JSON_INTEGER},
    {"model_idle_seconds", JSON_INTEGER},
    {"node_idle_seconds", JSON_INTEGER},
};

static hearth_status check_setting(const char *key, const json_t *value, hearth_error *error) {
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (!text_equals(key, known[i].key))
            continue;
        json_int_t number = json_integer_value(value);
        if (json_typeof(value) == known[i].type &&
            (known[i].type == JSON_STRING || (number > 0 && number <= INT32_MAX)))
            return HEARTH_OK;
        return FAIL(error, HEARTH_INVALID, "\"%s\" must be %s", key,
                    known[i].type == JSON_STRING ? "a string" : "a whole number from 1 to 2147483647");
    }
    return FAIL(error, HEARTH_INVALID, "\"%s\" is not a setting", key);
}

static hearth_status check_settings(json_t *settings, hearth_error *error) {
    if (!json_is_object(settings))
        return FAIL(error, HEARTH_INVALID, "it must hold a JSON object");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (settings, key, value)
        TRY(check_setting(key, value, error));
    return HEARTH_OK;
}

hearth_status settings_load(json_t **settings, hearth_error *error) {
    char *path = home_path(HOME_CONFIG, "settings.json");
    hearth_status status = json_read_file(path, MIB, settings, error);
    if (status == HEARTH_NOT_FOUND) {
        *settings = json_object();
        status = HEARTH_OK;
    } else if (status == HEARTH_OK && (status = check_settings(*settings, error)) != HEARTH_OK) {
        error_prefix(error, "%s", path);
        json_decref(*settings);
        *settings = NULL;
    }
    free(path);
    return status;
}

hearth_status settings_set(const char *key, json_t *value, hearth_error *error) {
    json_t *settings = NULL;
    char *folder = NULL;
    hearth_status status = settings_load(&settings, error);
    if (status == HEARTH_OK)
        status = home_folder(HOME_CONFIG, "", &folder, error);
    if (status == HEARTH_OK) {
        (void)(value ? json_object_set(settings, key, value) : json_object_del(settings, key));
        char *path = path_join(folder, "settings.json");
        status = json_write_file(path, settings, error);
        free(path);
    }
    free(folder);
    json_decref(settings);
    json_decref(value);
    return status;
}
