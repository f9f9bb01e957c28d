/* Gives the runtime the folder's config with Hearth's settings laid over it. */
#include "model.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>

static json_t *overlay_for(const hearth_engine_model *model, uint32_t threads, bool shares_with_cpu) {
    json_t *session = json_pack("{si}", "intra_op_num_threads", (int)threads);
    if (!shares_with_cpu)
        json_object_set_new(session, "session.disable_cpu_ep_fallback", json_string("1"));
    json_t *settings = json_pack("{s{so}}", "decoder", "session_options", session);
    /* The runtime takes the pad token, often also the end token, for padding at the end of an append. So no
     * token pads, unless the model has windows of a fixed size that must be filled. */
    if (!json_flag_at(json_object_get(model->files.decoder, "sliding_window"), "slide_inputs",
                      model->files.is_windowed))
        json_object_set_new(settings, "pad_token_id", json_integer(-1));
    /* max_length sizes the KV buffer. The rest keeps the folder's search settings from acting on Hearth's tokens. */
    json_t *search = json_pack("{si si si si si si si sf sb}", "max_length", (int)model->context, "min_length", 0,
                               "batch_size", 1, "num_beams", 1, "num_return_sequences", 1, "no_repeat_ngram_size", 0,
                               "chunk_size", 0, "repetition_penalty", 1.0, "do_sample", false);
    return json_pack("{so so}", "model", settings, "search", search);
}

static hearth_status set_option(OgaConfig *config, const provider_device *device, const char *key, const char *value,
                                hearth_error *error) {
    return genai_check(genai.ConfigSetProviderOption(config, device->provider, key, value), "set a provider option",
                       error);
}

/* This provider has threads, a cache and a way of naming devices of its own. */
static hearth_status set_openvino_options(OgaConfig *config, const provider_device *device, const char *type,
                                          const hearth_engine_options *options, hearth_error *error) {
    TRY(set_option(config, device, "device_type", type, error));
    if (!text_equals(type, "CPU"))
        return set_option(config, device, "cache_dir", options->cache_folder, error);
    char properties[128];
    snprintf(properties, sizeof properties,
             "{\"CPU\":{\"INFERENCE_NUM_THREADS\":\"%u\",\"ENABLE_CPU_PINNING\":\"NO\"}}", options->threads);
    return set_option(config, device, "load_config", properties, error);
}

static hearth_status set_provider(OgaConfig *config, const hearth_engine_model *model,
                                  const hearth_engine_options *options, hearth_error *error) {
    const provider_device *device = &model->device;
    /* The stages of a pipeline name their own providers, and the rest of it belongs on the CPU. */
    if (model->files.is_pipeline)
        return HEARTH_OK;
    TRY(genai_check(genai.ConfigClearProviders(config), "choose a provider", error));
    if (!provider_is_cpu(device))
        TRY(genai_check(genai.ConfigAppendProvider(config, device->provider), "choose a provider", error));
    char type[4] = {0};
    for (size_t i = 0; i < 3; i++)
        type[i] = (char)toupper(device->device_class[i]);
    if (text_equals(device->provider, "OpenVINO"))
        TRY(set_openvino_options(config, device, type, options, error));
    else if (device->is_plugin)
        TRY(genai_check(genai.ConfigSetDecoderProviderOptionsHardwareDeviceType(config, device->provider, type),
                        "choose a device", error));
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(model->options, "provider_options"), key, value)
        TRY(set_option(config, device, key, json_string_value(value), error));
    return HEARTH_OK;
}

hearth_status model_load(hearth_engine_model *model, const hearth_engine_options *options, bool shares_with_cpu,
                         hearth_error *error) {
    OgaConfig *config;
    TRY(genai_check(genai.CreateConfig(model->files.folder.path, &config), "read " PACKAGE_CONFIG, error));
    json_t *overlay = overlay_for(model, options->threads, shares_with_cpu);
    char *text = json_dumps(overlay, JSON_COMPACT);
    hearth_status status = genai_check(genai.ConfigOverlay(config, text), "take Hearth's settings", error);
    if (status == HEARTH_OK)
        status = set_provider(config, model, options, error);
    if (status == HEARTH_OK)
        status = genai_check(genai.CreateModelFromConfig(config, &model->loaded), "load the model", error);
    if (status == HEARTH_OK)
        status = genai_check(genai.CreateGeneratorParams(model->loaded, &model->parameters), "load the model", error);
    free(text);
    json_decref(overlay);
    genai.DestroyConfig(config);
    return status;
}
