#include "model.h"

#include "base/text.h"
#include "folder/options.h"
#include "folder/trial.h"

enum { CPU_GRID = 64, CPU_BATCH = 512, ACCELERATOR_GRID = 256 };

static const option_rule option_rules[] = {
    {"provider_options", JSON_OBJECT},
    {"provider_library", JSON_STRING},
    {"trust_folder", JSON_TRUE},
    {"chat_only", JSON_TRUE},
    {NULL, JSON_NULL},
};

static void note(hearth_engine_model *model, const char *limitation) { LIST_PUSH(&model->limitations, limitation); }

static hearth_status choose_device(hearth_engine_model *model, const char *wanted, hearth_error *error) {
    package *files = &model->files;
    const json_t *given = json_object_get(model->options, "provider_options");
    if (json_object_get(given, "device_type"))
        return FAIL(error, HEARTH_INVALID, "choose the device with --device, not with the provider option device_type");
    files->has_one_sequence |= text_equals(json_text_at(given, "enable_causallm", ""), "True");
    const char *library = json_text_at(model->options, "provider_library", NULL);
    if (library)
        TRY(providers_register(library, NULL, error));
    TRY(providers_choose(wanted, files->built_for, &model->device, error));
    if (!files->is_pipeline)
        return HEARTH_OK;
    provider_device own;
    TRY(providers_choose("auto", files->built_for, &own, error));
    if (!text_equals(own.name, model->device.name) || given)
        return FAIL(
            error, HEARTH_UNSUPPORTED,
            "this model is a pipeline whose stages are set up for %s; leave the device and provider_options out",
            own.name);
    return HEARTH_OK;
}

/* The runtime hands what a provider cannot run to the CPU without a word, so that is first tried forbidden. */
static hearth_status load_on_device(hearth_engine_model *model, const hearth_engine_options *options,
                                    hearth_error *error) {
    bool is_cpu = provider_is_cpu(&model->device);
    if (!is_cpu && !model->files.is_pipeline && model_load(model, options, false, error) == HEARTH_OK)
        return HEARTH_OK;
    if (!is_cpu)
        note(model, "This provider does not take the whole graph: the CPU provider runs the rest, which may be most.");
    return model_load(model, options, true, error);
}

/* Providers have failed on a second length and lost their prefix, so each but the CPU's has to pass a trial. */
static hearth_status find_abilities(hearth_engine_model *model, hearth_error *error) {
    model->appends = !json_flag_at(model->options, "chat_only", false);
    /* A window rewinds only until it has filled, which a short trial would not see. */
    model->rewinds = model->appends && !model->files.is_pipeline && !model->files.is_windowed;
    if (!model->appends) {
        note(model, "Chat only, as the engine option chat_only asks: every prompt is evaluated whole.");
    } else if (!provider_is_cpu(&model->device)) {
        trial_result trial;
        TRY(trial_run(hearth_engine_entry(), model, model->files.vocab_size, &trial, error));
        model->appends = model->rewinds = trial.rewinds;
        if (!trial.rewinds)
            note(model, "Chat only: this provider cannot append and rewind exactly with this model, so every prompt is "
                        "evaluated whole.");
    } else if (!model->rewinds) {
        note(model, "This model's state cannot be rewound: a prompt that changes earlier text is evaluated whole.");
    }
    return HEARTH_OK;
}

static char *describe_arithmetic(const hearth_engine_model *model, const hearth_engine_options *options) {
    char *provider_options = json_dumps(json_object_get(model->options, "provider_options"), JSON_SORT_KEYS);
    json_t *facts =
        json_pack("{ss ss ss ss so}", "onnxruntime", runtime.version, "kv", model->files.facts.kv_type, "hardware",
                  model->device.description, "provider_options", provider_options ? provider_options : "{}", "threads",
                  json_sprintf("%u", options->threads));
    char *text = json_dumps(facts, JSON_COMPACT);
    json_decref(facts);
    free(provider_options);
    return text;
}

static void fill_info(hearth_engine_model *model, const hearth_engine_options *options,
                      hearth_engine_model_info *info) {
    const provider_device *device = &model->device;
    bool on_cpu = text_equals(device->device_class, "cpu");
    note(model, "ONNX Runtime GenAI cannot write KV back: snapshots, branches and restarts replay their tokens.");
    if (!on_cpu || device->is_plugin)
        note(model, "Hearth is untested with this provider on this class of device.");
    note(model, NULL);
    model->arithmetic = describe_arithmetic(model, options);

    uint32_t batch_size = options->batch_size ? options->batch_size : on_cpu ? CPU_BATCH : ACCELERATOR_GRID;
    info->runtime_version = genai.version;
    info->provider = device->provider;
    info->provider_version = device->version[0] ? device->version : runtime.version;
    info->device = device->name;
    info->device_class = device->device_class;
    info->files = (const char *const *)model->files.folder.files.items;
    info->arithmetic = model->arithmetic;
    info->limitations = model->limitations.items;
    info->context = options->context;
    info->batch_size = model->appends ? MIN(batch_size, options->context) : options->context;
    info->grid = MIN(on_cpu ? CPU_GRID : ACCELERATOR_GRID, info->batch_size);
    info->max_rows = info->free_rows = 1;
    info->appends = model->appends;
    info->rewinds = model->rewinds;
    info->may_ignore_shape = model->appends && provider_is_cpu(device);
}

static hearth_status open_into(hearth_engine_model *model, const char *path, const hearth_engine_options *options,
                               hearth_engine_model_info *info, hearth_error *error) {
    TRY(options_parse(options->engine_options, option_rules, &model->options, error));
    TRY(package_open(path, options->kv_type, &model->files, error));
    if (!json_flag_at(model->options, "trust_folder", false))
        TRY(package_check_harmless(&model->files, error));
    TRY(vocabulary_open(&model->files.folder, &model->words, error));
    vocabulary_mark_ends(&model->words, json_object_get(model->files.model, "eos_token_id"));
    *info = (hearth_engine_model_info){.vocab_size = model->files.vocab_size};
    TRY(vocabulary_describe(&model->words, info, error));

    TRY(library_load(error));
    TRY(choose_device(model, options->device, error));
    model->context = MAX(options->context, TRIAL_TOKENS);
    TRY(load_on_device(model, options, error));
    TRY(find_abilities(model, error));
    fill_info(model, options, info);
    return HEARTH_OK;
}

hearth_status model_open(const char *path, const hearth_engine_options *options, hearth_engine_model **model,
                         hearth_engine_model_info *info, hearth_error *error) {
    hearth_engine_model *opened = xcalloc(1, sizeof *opened);
    hearth_status status = open_into(opened, path, options, info, error);
    if (status == HEARTH_OK)
        *model = opened;
    else
        model_close(opened);
    return status;
}

void model_close(hearth_engine_model *model) {
    if (model->parameters)
        genai.DestroyGeneratorParams(model->parameters);
    if (model->loaded)
        genai.DestroyModel(model->loaded);
    vocabulary_close(&model->words);
    package_close(&model->files);
    json_decref(model->options);
    free(model->arithmetic);
    free((void *)model->limitations.items);
    free(model);
}
