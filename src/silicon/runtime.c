#include "silicon/runtime.h"

#include "base/os.h"
#include "base/text.h"
#include "engine/engine.h"

#include <strings.h>

static void set_all(json_t *object, const char *const *keys, json_t *value) {
    for (; *keys; keys++)
        json_object_set(object, *keys, value);
}

/* Null is what depends on the model and the device, and is known only once a model is open. */
static json_t *capabilities_of(const hearth_engine *engine, json_t *description) {
    static const char *const from_core[] = {"can_generate",
                                            "can_stream",
                                            "can_tokenize",
                                            "can_report_metrics",
                                            "can_cancel_decode",
                                            "can_read_sequence",
                                            "can_branch_session",
                                            "reports_host_memory",
                                            "supports_model_unload",
                                            "supports_idle_evict",
                                            NULL};
    static const char *const per_model[] = {"provider",
                                            "device_class",
                                            "can_apply_chat_template",
                                            "can_cancel_prefill",
                                            "can_append_tokens",
                                            "can_rewind_to_token",
                                            "can_remove_tail",
                                            "has_persistent_session",
                                            "reports_device_memory",
                                            "supports_kv_quant",
                                            "supports_prefix_cache",
                                            "supports_system_prompt_cache",
                                            "supports_sparse_attn",
                                            "max_tested_context",
                                            "max_tested_hot_prefix",
                                            "max_tested_suffix",
                                            "batch_size",
                                            NULL};
    static const char *const raw_state[] = {"can_copy_sequence", "can_snapshot_kv", "can_restore_kv", NULL};
    json_t *capabilities = json_pack("{s:s, s:O?, s:s, s:s, s:s, s:b, s:b, s:O?}", "backend", engine->name,
                                     "runtime_version", json_object_get(description, "version"), "os", os_name, "arch",
                                     os_arch(), "model_format", engine->model_format, "reports_kv_bytes",
                                     engine->memory != NULL, "reports_swap_pressure", text_equals(os_name, "linux"),
                                     "known_limitations", json_object_get(description, "known_limitations"));
    set_all(capabilities, from_core, json_true());
    set_all(capabilities, per_model, json_null());
    set_all(capabilities, raw_state, engine->save && engine->load ? json_null() : json_false());
    return capabilities;
}

hearth_status runtime_description(const char *name, json_t **description, hearth_error *error) {
    const hearth_engine *engine;
    char *text = NULL;
    TRY(engine_load(name, &engine, error));
    TRY(engine->describe(&text, error));
    hearth_status status = json_parse(text, strlen(text), "the engine's description", description, error);
    free(text);
    TRY(status);
    json_object_set_new(*description, "model_formats", json_pack("[s]", engine->model_format));
    json_object_set_new(*description, "capabilities", capabilities_of(engine, *description));
    return HEARTH_OK;
}

const json_t *runtime_device_named(const json_t *description, const char *name) {
    const json_t *devices = json_object_get(description, "devices");
    for (size_t i = 0; i < json_array_size(devices); i++)
        if (strcasecmp(json_text_at(json_array_get(devices, i), "name", ""), name) == 0)
            return json_array_get(devices, i);
    return NULL;
}
