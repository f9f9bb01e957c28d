#include "api/served.h"

#include "base/text.h"
#include "models/models.h"
#include "node/client.h"

#include <strings.h>

/* A profile names its own model, and is served under its id. */
static hearth_status find_default(const api_options *options, model_artifact *found, hearth_error *error) {
    const char *model = json_text_at(options->target, "model", NULL);
    const char *profile = json_text_at(options->target, "profile", NULL);
    if (model || !profile)
        return models_resolve(model, found, error);
    *found = (model_artifact){.name = xstrdup(profile), .id = xstrdup(profile)};
    return HEARTH_OK;
}

static void add_listed(json_t *models, const model_artifact *artifact) {
    if (!json_object_get(models, artifact->name))
        json_object_set_new(models, artifact->name, model_artifact_json(artifact));
}

hearth_status served_list(const api_options *options, json_t **models, hearth_error *error) {
    model_list installed = {0};
    model_artifact usual = {0};
    TRY(models_list(&installed, error));
    *models = json_object();
    if (find_default(options, &usual, NULL) == HEARTH_OK)
        add_listed(*models, &usual);
    for (size_t i = 0; i < installed.count; i++)
        add_listed(*models, &installed.items[i]);
    model_artifact_free(&usual);
    model_list_free(&installed);
    return HEARTH_OK;
}

/* What follows `name` at the start of `wanted`, in any case; else NULL. */
static const char *after_name(const char *wanted, const char *name) {
    return strncasecmp(wanted, name, strlen(name)) == 0 ? wanted + strlen(name) : NULL;
}

static bool is_called(const char *wanted, const char *name) {
    const char *rest = after_name(wanted, name);
    return rest && (!*rest || text_equals(rest, ":latest"));
}

/* The client's text is only compared, so that it can never be taken for a path. Returns our own word for the model. */
static const char *find_installed(const model_list *installed, const char *wanted) {
    for (size_t i = 0; i < installed->count; i++) {
        const model_artifact *each = &installed->items[i];
        const char *rest = after_name(wanted, each->name);
        if (is_called(wanted, each->name))
            return each->name;
        if (is_called(wanted, each->id) ||
            (rest && *rest == ':' && (is_called(rest + 1, each->weights) || is_called(rest + 1, each->format))))
            return each->id;
    }
    return NULL;
}

static hearth_status refuse_unknown(const api_options *options, const char *wanted, hearth_error *error) {
    json_t *models = NULL;
    TRY(served_list(options, &models, error));
    buffer names = {0};
    for (void *at = json_object_iter(models); at; at = json_object_iter_next(models, at))
        buffer_format(&names, "%s%s", names.size ? ", " : "", json_object_iter_key(at));
    error_set(error, HEARTH_NOT_FOUND, 0, 0, "the model \"%.200s\" is not found; %s%s", wanted,
              names.size ? "this server has " : "install one with `hearth model pull`", buffer_text(&names));
    buffer_free(&names);
    json_decref(models);
    return HEARTH_NOT_FOUND;
}

static hearth_status choose_installed(const api_options *options, const char *wanted, json_t **target,
                                      hearth_error *error) {
    model_list installed = {0};
    TRY(models_list(&installed, error));
    const char *found = find_installed(&installed, wanted);
    if (found) {
        *target = json_copy(options->target);
        json_object_del(*target, "profile");
        json_object_set_new(*target, "model", json_string(found));
    }
    model_list_free(&installed);
    return found ? HEARTH_OK : refuse_unknown(options, wanted, error);
}

hearth_status served_choose(const api_options *options, const json_t *wanted, char **name, json_t **target,
                            hearth_error *error) {
    if (wanted && !json_is_null(wanted) && !json_is_string(wanted))
        return FAIL(error, HEARTH_INVALID, "\"model\" must be a string");
    const char *text = json_is_string(wanted) ? json_string_value(wanted) : "";
    model_artifact usual = {0};
    hearth_status status = find_default(options, &usual, error);
    bool has_default = status == HEARTH_OK;
    bool wants_default = !*text || text_equals(text, "default") || (has_default && is_called(text, usual.name));
    if (!wants_default) {
        status = choose_installed(options, text, target, error);
        wants_default = status == HEARTH_NOT_FOUND && has_default && options->any_model_name;
    }
    if (wants_default && has_default) {
        *target = json_copy(options->target);
        status = HEARTH_OK;
    }
    if (status == HEARTH_OK)
        *name = xstrdup(wants_default ? usual.name : text);
    model_artifact_free(&usual);
    return status;
}

hearth_status served_resident(json_t **models, hearth_error *error) {
    json_t *request = json_pack("{s:s}", "op", "status"), *report = NULL;
    hearth_status status = node_call(request, NULL, NULL, &report, error);
    *models = json_incref(json_object_get(report, "models"));
    json_decref(report);
    json_decref(request);
    return status;
}
