/* The ONNX Runtime GenAI engine's table. docs/onnxruntime.md is the guide. */
#include "model.h"

#include "base/text.h"

static void describe_device(const provider_device *device, json_t *devices, json_t *providers) {
    json_array_append_new(devices,
                          json_pack("{ss ss so sn sn so}", "name", device->name, "class", device->device_class,
                                    "description", json_from_text(device->description), "driver", "memory_bytes",
                                    "unified", text_equals(device->device_class, "cpu") ? json_true() : json_null()));
    for (size_t i = 0; i < json_array_size(providers); i++)
        if (text_equals(json_string_value(json_array_get(providers, i)), device->provider))
            return;
    json_array_append_new(providers, json_string(device->provider));
}

static hearth_status describe(char **json, hearth_error *error) {
    TRY(library_load(error));
    json_t *limitations = json_pack("[ss]", "KV cannot be written back: snapshots and branches replay their tokens.",
                                    "Providers for GPUs and NPUs, and plugins, are untested on real hardware.");
    json_t *devices = json_array(), *providers = json_array();
    provider_devices found = {0};
    hearth_status status = providers_list(&found, limitations, error);
    for (size_t i = 0; i < found.count; i++)
        describe_device(&found.items[i], devices, providers);
    json_t *description = json_pack("{ss so so so}", "version", genai.version, "providers", providers, "devices",
                                    devices, "known_limitations", limitations);
    if (status == HEARTH_OK)
        *json = json_dumps(description, JSON_COMPACT);
    json_decref(description);
    free(found.items);
    return status;
}

static bool recognizes(const char *path) {
    return folder_has(path, PACKAGE_CONFIG) || folder_has(path, "model.onnx") || text_ends_with(path, ".onnx");
}

static hearth_status inspect(const char *path, const char *kv_type, hearth_model_facts *facts, hearth_error *error) {
    package files;
    hearth_status status = package_open(path, kv_type, &files, error);
    *facts = files.facts;
    package_close(&files);
    return status;
}

static hearth_status tokenize(hearth_engine_model *model, const char *text, size_t size, hearth_token **tokens,
                              size_t *count, hearth_error *error) {
    return encoder_run(&model->words.coder, text, size, tokens, count, error);
}

static const char *token_bytes(hearth_engine_model *model, hearth_token token, size_t *size, unsigned *flags) {
    return vocabulary_bytes(&model->words, token, size, flags);
}

const hearth_engine *hearth_engine_entry(void) {
    static const hearth_engine engine = {
        .abi = HEARTH_ENGINE_ABI,
        .name = "ortgenai",
        .model_format = "onnx",
        .describe = describe,
        .recognizes = recognizes,
        .inspect = inspect,
        .model_open = model_open,
        .model_close = model_close,
        .tokenize = tokenize,
        .token_bytes = token_bytes,
        .sequence_open = sequence_open,
        .sequence_close = sequence_close,
        .eval = sequence_eval,
        .length = sequence_length,
        .truncate = sequence_truncate,
        .memory = sequence_memory,
    };
    return &engine;
}
