#include "sequence.h"

#include "base/text.h"
#include "compiled.h"
#include "folder/options.h"
#include "folder/trial.h"

enum { CPU_GRID = 128, CPU_BATCH = 512, GPU_GRID = 256, PAGED_ROWS = 16, NPU_MIN_ANSWER = 128 };

static const option_rule option_rules[] = {{"attention", JSON_STRING}, {"properties", JSON_OBJECT}, {NULL, JSON_NULL}};

static bool is_on(const hearth_engine_model *model, const char *device_class) {
    return text_equals(model->taken.device_class, device_class);
}

static json_t *properties_for(const hearth_engine_model *model, uint32_t threads) {
    json_t *properties;
    if (is_on(model, "npu"))
        properties = json_pack("{ss ss ss so so}", "NPU_USE_NPUW", "YES", "NPUW_LLM", "YES", "CACHE_MODE",
                               "OPTIMIZE_SPEED", "NPUW_LLM_MAX_PROMPT_LEN", json_sprintf("%zu", model->context),
                               "NPUW_LLM_MIN_RESPONSE_LEN", json_sprintf("%d", NPU_MIN_ANSWER));
    else
        properties = json_pack("{ss ss}", "PERFORMANCE_HINT", "LATENCY", "KV_CACHE_PRECISION", "f16");
    /* Pinned, every resident model would sit on the first cores. */
    if (is_on(model, "cpu"))
        json_object_update_new(properties, json_pack("{so ss}", "INFERENCE_NUM_THREADS", json_sprintf("%u", threads),
                                                     "ENABLE_CPU_PINNING", "NO"));
    json_object_update_missing(properties, json_object_get(model->options, "properties"));
    return properties;
}

static void add_property(json_t *facts, const char *name, char *value) {
    if (value)
        json_object_set_new(facts, name, json_from_text(value));
    free(value);
}

/* Takes `properties` over. */
static char *describe_arithmetic(const hearth_engine_model *model, json_t *properties) {
    static const char *const chosen_by_the_device[] = {"INFERENCE_PRECISION_HINT", "DYNAMIC_QUANTIZATION_GROUP_SIZE"};
    for (size_t i = 0; i < COUNT_OF(chosen_by_the_device); i++)
        add_property(properties, chosen_by_the_device[i],
                     shim_program_property(model->graph.program, chosen_by_the_device[i]));
    add_property(properties, "hardware", device_description(model->taken.device));
    add_property(properties, "instructions", shim_device_property(model->taken.device, "OPTIMIZATION_CAPABILITIES"));
    json_object_set_new(properties, "attention", json_string(model->taken.paged ? "paged" : "stateful"));
    char *text = json_dumps(properties, JSON_COMPACT);
    json_decref(properties);
    return text;
}

static hearth_status check_sequence_opens(hearth_engine_model *model, hearth_error *error) {
    hearth_engine_sequence *sequence;
    TRY(sequence_open(model, &sequence, error));
    sequence_close(sequence);
    return HEARTH_OK;
}

/* A GPU may compile a model and still fail to run it, which must show while there is another route to take. */
static hearth_status check_runs(hearth_engine_model *model, hearth_error *error) {
    trial_result trial;
    TRY(trial_run(hearth_engine_entry(), model, (uint32_t)model->graph.vocab_size, &trial, error));
    if (!trial.appends)
        return FAIL(error, HEARTH_ENGINE_FAILED,
                    "a prompt gave other logits in two parts than in one; update the driver");
    model->rewinds = trial.rewinds;
    return HEARTH_OK;
}

static hearth_status find_abilities(hearth_engine_model *model, hearth_error *error) {
    /* An NPU takes one prompt of a fixed greatest length, then one token at a time, and hides its KV cache. */
    model->appends = !is_on(model, "npu");
    if (model->appends && !model->graph.paged)
        TRY(state_find_caches(&model->graph, error));
    model->rewinds = model->graph.caches.count > 0;
    return is_on(model, "gpu") ? check_runs(model, error) : check_sequence_opens(model, error);
}

static hearth_status try_route(hearth_engine_model *model, route taken, const hearth_engine_options *options,
                               hearth_error *error) {
    decoder_close(&model->graph);
    model->taken = taken;
    model->graph.paged = taken.paged;
    /* The NPU's own passes slice the head, and expect to find it whole. */
    shim_build build = {taken.device, properties_for(model, options->threads), taken.paged, !is_on(model, "npu")};
    hearth_status status = compiled_open(options->cache_folder, &model->files, &build, &model->graph.program, error);
    if (status == HEARTH_OK)
        status = decoder_describe(&model->graph, error);
    if (status == HEARTH_OK)
        status = find_abilities(model, error);
    if (status == HEARTH_OK)
        model->arithmetic = describe_arithmetic(model, build.properties);
    else
        json_decref(build.properties);
    return status;
}

static hearth_status take_first_route(hearth_engine_model *model, const hearth_engine_options *options,
                                      hearth_error *error) {
    model->present_devices = json_array();
    /* Listing devices loads their drivers, which a run on the CPU does not need. */
    if (text_equals(route_class(options->device), "cpu"))
        json_array_append_new(model->present_devices, json_string("CPU"));
    else
        TRY(shim_devices(model->present_devices, error));
    route_list routes = {0};
    hearth_status status = routes_plan(options->device, json_text_at(model->options, "attention", "auto"),
                                       model->present_devices, &routes, error);
    for (size_t i = 0; i < routes.count; i++) {
        if ((status = try_route(model, routes.items[i], options, error)) == HEARTH_OK)
            break;
        error_prefix(error, "%s attention on %s", routes.items[i].paged ? "paged" : "stateful", routes.items[i].device);
        LIST_PUSH(&model->limitations, xformat("Fell back from %s", error->message));
    }
    free(routes.items);
    return status;
}

static void note_limitations(hearth_engine_model *model) {
    string_list *notes = &model->limitations;
    if (!model->appends)
        LIST_PUSH(notes, xstrdup("Chat only: an NPU cannot append or rewind, so every prompt is evaluated whole."));
    else if (!model->rewinds)
        LIST_PUSH(notes, xstrdup("This model's state cannot be rewound exactly here: a prompt that changes earlier "
                                 "text is evaluated whole."));
    else if (!model->taken.paged)
        LIST_PUSH(notes, xstrdup("Stateful attention copies the KV cache to rewind, and does not speculate."));
    if (!is_on(model, "cpu"))
        LIST_PUSH(notes, xstrdup("Attention is dense, never sparse. Hearth is untested on this class of device."));
    LIST_PUSH(notes, NULL);
}

static void fill_info(hearth_engine_model *model, const hearth_engine_options *options,
                      hearth_engine_model_info *info) {
    note_limitations(model);
    model->driver = device_driver(model->taken.device);
    uint32_t batch_size = options->batch_size ? options->batch_size : CPU_BATCH;
    info->runtime_version = shim_version();
    info->device = model->taken.device;
    info->device_class = model->taken.device_class;
    info->driver_version = model->driver;
    info->files = (const char *const *)model->files.folder.files.items;
    info->arithmetic = model->arithmetic;
    info->limitations = (const char *const *)model->limitations.items;
    info->context = options->context;
    info->batch_size = model->appends ? MIN(batch_size, options->context) : options->context;
    info->grid = MIN(is_on(model, "cpu") ? CPU_GRID : GPU_GRID, info->batch_size);
    info->max_rows = model->taken.paged && model->rewinds ? MIN(PAGED_ROWS, info->batch_size) : 1;
    info->free_rows = 1;
    info->appends = model->appends;
    info->rewinds = model->rewinds;
    info->saves = model->rewinds;
    info->may_ignore_shape = model->taken.paged;
}

static hearth_status open_into(hearth_engine_model *model, const char *path, const hearth_engine_options *options,
                               hearth_engine_model_info *info, hearth_error *error) {
    TRY(options_parse(options->engine_options, option_rules, &model->options, error));
    TRY(ir_open(path, options->kv_type, &model->files, error));
    TRY(vocabulary_open(&model->files.folder, &model->words, error));
    model->context = MAX(options->context, TRIAL_TOKENS);
    TRY(take_first_route(model, options, error));
    *info = (hearth_engine_model_info){.vocab_size = (uint32_t)model->graph.vocab_size};
    TRY(vocabulary_describe(&model->words, info, error));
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
    decoder_close(&model->graph);
    vocabulary_close(&model->words);
    folder_close(&model->files.folder);
    json_decref(model->options);
    json_decref(model->present_devices);
    string_list_free(&model->limitations);
    free(model->arithmetic);
    free(model->driver);
    free(model);
}
