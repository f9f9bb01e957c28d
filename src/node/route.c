/* Remembers what each target was planned as, so that a warm request costs a few `stat` calls and no planning. */
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "node/node.h"

#define MAX_ROUTES 64

static digest stamp_entry(digest before, file_info info) {
    digest stamp = file_stamp(&info);
    return digest_chain(before, &stamp, sizeof stamp);
}

/* A folder stands for the entries in it too. */
static digest stamp_path(digest before, const char *path) {
    file_info info = file_stat(path);
    digest stamp = stamp_entry(before, info);
    string_list names = {0};
    if (info.kind == FILE_FOLDER)
        folder_list(path, &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        char *entry = path_join(path, names.items[i]);
        stamp = stamp_entry(stamp, file_stat(entry));
        free(entry);
    }
    string_list_free(&names);
    return stamp;
}

json_t *files_stamp(const char *const *paths, size_t count) {
    digest stamp = {0};
    for (size_t i = 0; i < count; i++)
        stamp = stamp_path(stamp, paths[i]);
    return json_string(digest_text(stamp).text);
}

/* The model as it was named, which may be a link, and all that turns a name into a plan. */
static json_t *stamp_of_plan_inputs(const json_t *route) {
    char *settings = home_path(HOME_CONFIG, "settings.json");
    char *models = home_path(HOME_DATA, "models");
    char *profiles = home_path(HOME_DATA, "profiles");
    const char *paths[] = {settings, models, profiles, json_text_at(route, "path", ""),
                           json_text_at(route, "asked_path", "")};
    json_t *stamp = files_stamp(paths, COUNT_OF(paths));
    free(profiles);
    free(models);
    free(settings);
    return stamp;
}

json_t *route_find(node *self, const char *target) {
    json_t *route = json_object_get(self->routes, target);
    if (!route)
        return NULL;
    json_t *stamp = stamp_of_plan_inputs(route);
    bool fresh = json_equal(stamp, json_object_get(route, "stamp"));
    json_decref(stamp);
    return fresh ? route : NULL;
}

json_t *route_add(node *self, const char *target, json_t *planned) {
    const char *path = json_text_at(planned, "path", "");
    json_object_set_new(planned, "target", json_string(target));
    json_object_set_new(planned, "file", files_stamp(&path, 1));
    json_object_set_new(planned, "stamp", stamp_of_plan_inputs(planned));
    if (json_object_size(self->routes) >= MAX_ROUTES)
        json_object_clear(self->routes);
    json_object_set(self->routes, target, planned);
    return planned;
}

bool route_same_file(const json_t *a, const json_t *b) {
    return json_equal(json_object_get(a, "file"), json_object_get(b, "file"));
}

bool route_same_worker(const json_t *a, const json_t *b) {
    return route_same_file(a, b) && json_equal(json_object_get(a, "options"), json_object_get(b, "options"));
}
