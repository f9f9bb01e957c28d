/* GET /api/tags, /api/ps and /api/version; POST /api/show */
#include "api/ollama/common.h"
#include "api/served.h"
#include "base/hash.h"

#include <time.h>

/* Clients turn features on by this number, so it is that of the API spoken here, not Hearth's own. */
#define OLLAMA_VERSION "0.12.11"

json_t *ollama_time(int64_t unix_seconds) {
    char text[40] = "";
    time_t moment = (time_t)unix_seconds;
    struct tm parts;
    if (gmtime_r(&moment, &parts))
        (void)strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return json_string(text);
}

hearth_status ollama_version(exchange *call) {
    write_line(call, json_pack("{s:s, s:s}", "version", OLLAMA_VERSION, "hearth_version", HEARTH_VERSION));
    return HEARTH_OK;
}

/* `known` is an artifact or a profile. */
static json_t *details_of(const json_t *known) {
    const char *family = json_text_at(known, "model_family", NULL);
    double parameters = json_number_at(known, "parameters", 0);
    json_t *size = parameters >= 1e9 ? json_sprintf("%.1fB", parameters / 1e9)
                   : parameters > 0  ? json_sprintf("%.0fM", parameters / 1e6)
                                     : json_string("");
    return json_pack("{s:s, s:s, s:s, s:[s*], s:o, s:s}", "parent_model", "", "format",
                     json_text_at(known, "format", ""), "family", family ? family : "", "families", family,
                     "parameter_size", size, "quantization_level", json_text_at(known, "weights", ""));
}

/* The digest tells one artifact from another; it is no checksum of the file. */
static json_t *entry_of(const char *name, const json_t *known, json_int_t bytes) {
    const char *id = json_text_at(known, "id", name);
    return json_pack("{s:o, s:o, s:I, s:s, s:o}", "name", json_from_text(name), "model", json_from_text(name), "size",
                     bytes, "digest", digest_text(digest_of(id, strlen(id))).text, "details", details_of(known));
}

hearth_status ollama_tags(exchange *call) {
    json_t *models = NULL;
    TRY(served_list(call->options, &models, &call->error));
    json_t *listing = json_pack("{s:[]}", "models"), *model = NULL;
    const char *name = NULL;
    json_object_foreach (models, name, model)
        json_object_set_new(append_at(listing, "models", entry_of(name, model, json_integer_at(model, "bytes", 0))),
                            "modified_at", ollama_time(json_integer_at(model, "modified_ms", 0) / 1000));
    write_line(call, listing);
    json_decref(models);
    return HEARTH_OK;
}

hearth_status ollama_ps(exchange *call) {
    json_t *models = NULL;
    TRY(served_resident(&models, &call->error));
    json_t *listing = json_pack("{s:[]}", "models"), *model = NULL;
    size_t i = 0;
    json_array_foreach (models, i, model) {
        const json_t *plan = json_object_get(model, "plan");
        json_t *entry = entry_of(json_text_at(model, "model", ""), plan, json_integer_at(model, "resident_bytes", 0));
        json_object_set(append_at(listing, "models", entry), "context_length", field_at(plan, "context"));
    }
    write_line(call, listing);
    json_decref(models);
    return HEARTH_OK;
}

static hearth_status translate_show(exchange *call) {
    if (!field_at(call->body, "model"))
        json_object_set(call->body, "model", field_at(call->body, "name"));
    request_set(call, "op", json_string("describe"));
    return HEARTH_OK;
}

static json_t *answer_show(exchange *call, const json_t *result) {
    (void)call;
    const json_t *profile = json_object_get(result, "profile");
    const char *family = json_text_at(profile, "model_family", "unknown");
    json_int_t context = json_integer_at(profile, "context", 0);
    bool fills_in = json_flag_at(result, "can_fill_in", false);
    char *context_key = xformat("%s.context_length", family);
    json_t *facts = json_pack("{s:s, s:O*, s:I}", "general.architecture", family, "general.parameter_count",
                              field_at(profile, "parameters"), context_key, context);
    free(context_key);
    /* Clients read a template only to look for Ollama's variables: Continue sends a suffix if it finds that one. */
    const char *template = fills_in ? "{{ .Tools }}{{ .Prompt }}{{ .Suffix }}" : "{{ .Tools }}{{ .Prompt }}";
    return json_pack("{s:s, s:o, s:s, s:o, s:o, s:[s, s, s*, s*]}", "modelfile", "", "parameters",
                     json_sprintf("num_ctx %lld", context), "template", template, "details", details_of(profile),
                     "model_info", facts, "capabilities", "completion", "tools", fills_in ? "insert" : NULL,
                     json_flag_at(result, "can_reason", false) ? "thinking" : NULL);
}

const dialect ollama_show = {.translate = translate_show, .answer = answer_show};
