/* The OpenVINO engine's table. docs/openvino.md is the guide. */
#include "sequence.h"

#include "base/text.h"
#include "compiled.h"

static json_t *describe_device(const char *name) {
    char *description = device_description(name), *driver = device_driver(name);
    char *type = shim_device_property(name, "DEVICE_TYPE");
    char *memory = shim_device_property(name, text_starts_with(name, "NPU") ? "NPU_DEVICE_TOTAL_MEM_SIZE"
                                                                            : "GPU_DEVICE_TOTAL_MEM_SIZE");
    json_t *device = json_pack("{ss ss so so so so}", "name", name, "class", route_class(name), "description",
                               json_from_text(description), "driver", json_from_text(driver), "memory_bytes",
                               memory ? json_integer(strtoll(memory, NULL, 10)) : json_null(), "unified",
                               type ? json_boolean(text_equals(type, "integrated")) : json_null());
    free(description);
    free(driver);
    free(type);
    free(memory);
    return device;
}

static hearth_status describe(char **json, hearth_error *error) {
    json_t *names = json_array(), *devices = json_array();
    hearth_status status = shim_devices(names, error);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (route_class(name))
            json_array_append_new(devices, describe_device(name));
    }
    json_t *description =
        json_pack("{ss s[] so s[sss]}", "version", shim_version(), "providers", "devices", devices, "known_limitations",
                  "GPUs and NPUs are untested.", "An NPU is chat only, and is used only when it is named.",
                  "Attention is dense, and the KV cache is f16.");
    if (status == HEARTH_OK)
        *json = json_dumps(description, JSON_COMPACT);
    json_decref(description);
    json_decref(names);
    return status;
}

static hearth_status inspect(const char *path, const char *kv_type, hearth_model_facts *facts, hearth_error *error) {
    ir_files files;
    hearth_status status = ir_open(path, kv_type, &files, error);
    *facts = files.facts;
    folder_close(&files.folder);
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
        .name = "openvino",
        .model_format = "openvino",
        .describe = describe,
        .recognizes = ir_recognizes,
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
        .save = sequence_save,
        .load = sequence_load,
        .memory = sequence_memory,
    };
    return &engine;
}
