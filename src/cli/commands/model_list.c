#include "base/text.h"
#include "cli/command.h"
#include "models/catalog.h"
#include "models/models.h"

static void add_row(json_t *rows, const char *const *cells) { json_array_append_new(rows, json_from_texts(cells)); }

static hearth_status list_catalog(json_t *models, json_t *rows, hearth_error *error) {
    json_t *catalog;
    TRY(catalog_load(&catalog, error));
    add_row(rows, (const char *const[]){"NAME", "WEIGHTS", "LICENCE", "SOURCE", NULL});
    for (size_t i = 0; i < json_array_size(catalog); i++) {
        const json_t *entry = json_array_get(catalog, i), *prebuilt = json_object_get(entry, "gguf");
        const json_t *place = prebuilt ? prebuilt : json_object_get(entry, "safetensors");
        add_row(rows,
                (const char *const[]){json_text_at(entry, "name", ""), json_text_at(entry, "weights", ""),
                                      json_text_at(entry, "licence", ""), json_text_at(place, "repository", ""), NULL});
    }
    json_array_extend(models, catalog);
    json_decref(catalog);
    return HEARTH_OK;
}

static hearth_status list_installed(json_t *models, json_t *rows, hearth_error *error) {
    model_list list;
    model_artifact preferred;
    TRY(models_list(&list, error));
    models_resolve(NULL, &preferred, NULL);
    add_row(rows, (const char *const[]){"NAME", "FORMAT", "WEIGHTS", "SIZE", "LICENCE", "DEFAULT", NULL});
    for (size_t i = 0; i < list.count; i++) {
        const model_artifact *model = &list.items[i];
        bool is_default = text_equals(model->id, preferred.id);
        json_t *described = model_artifact_json(model);
        json_object_set_new(described, "default", json_boolean(is_default));
        json_array_append_new(models, described);
        add_row(rows, (const char *const[]){model->name, model->format, model->weights, size_text(model->bytes).text,
                                            json_text_at(model->record, "licence", "not stated"),
                                            is_default ? "yes" : "", NULL});
    }
    model_artifact_free(&preferred);
    model_list_free(&list);
    return HEARTH_OK;
}

static hearth_status run(cli_call *call, hearth_error *error) {
    json_t *models = json_array(), *rows = json_array(), *result = json_pack("{s:o}", "models", models);
    hearth_status status = json_flag_at(call->options, "catalog", false) ? list_catalog(models, rows, error)
                                                                         : list_installed(models, rows, error);
    if (status == HEARTH_OK && call->json)
        cli_print_json(result);
    else if (status == HEARTH_OK && json_array_size(models) == 0)
        cli_note("no model is installed; run `hearth model pull`");
    else if (status == HEARTH_OK)
        cli_print_table(rows);
    json_decref(result);
    json_decref(rows);
    return status;
}

static const cli_option options[] = {{"catalog", 0, CLI_FLAG, NULL, "list the models that can be pulled by name"}, {0}};

const cli_command command_model_list = {
    .name = "model list",
    .usage = "",
    .summary = "List installed models, best first",
    .shared = CLI_JSON,
    .options = options,
    .run = run,
};
