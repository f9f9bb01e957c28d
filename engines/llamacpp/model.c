/* Models, their tokens, and the engine's table. */
#include "attention/hook.h"
#include "llamacpp.h"
#include "matmul/hook.h"
#include "tokenize.h"

#include <strings.h>
#include <uv.h>

typedef struct device_habits {
    uint32_t batch_size, grid, max_rows, free_rows;
} device_habits;

static const device_habits cpu_habits = {.batch_size = 128, .grid = 64, .max_rows = 16, .free_rows = 3};
static const device_habits gpu_habits = {.batch_size = 512, .grid = 512, .max_rows = 64, .free_rows = 64};

static hearth_status inspect(const char *path, const char *kv_type, hearth_model_facts *facts, hearth_error *error) {
    gguf_summary summary = {0};
    string_list files = {0};
    hearth_status status = gguf_inspect(path, kv_type, &summary, &files, error);
    *facts = summary.facts;
    string_list_free(&files);
    return status;
}

static void model_close(hearth_engine_model *model) {
    if (model->spare)
        sequence_close(model->spare);
    llama_model_free(model->weights);
    string_list_free(&model->files);
    string_list_free(&model->limitations);
    buffer_free(&model->piece);
    buffer_free(&model->arithmetic);
    buffer_free(&model->driver);
    free(model);
}

static hearth_status read_options(const char *text, bool *own_kernels, hearth_error *error) {
    json_t *options = NULL, *value;
    const char *key;
    TRY(json_parse(text, strlen(text), "the engine options", &options, error));
    hearth_status status = HEARTH_OK;
    json_object_foreach (options, key, value) {
        if (!text_equals(key, "own_kernels"))
            status = FAIL(error, HEARTH_UNSUPPORTED, "llama.cpp has no option \"%s\"", key);
        else if (!json_is_boolean(value))
            status = FAIL(error, HEARTH_UNSUPPORTED, "llama.cpp's option \"%s\" must be true or false", key);
    }
    *own_kernels = !json_is_false(json_object_get(options, "own_kernels"));
    json_decref(options);
    return status;
}

static hearth_status load_weights(hearth_engine_model *model, const char *path, const gguf_summary *summary,
                                  hearth_error *error) {
    ggml_backend_dev_t devices[] = {model->on_cpu ? NULL : model->device, NULL};
    struct llama_model_params params = llama_model_default_params();
    params.devices = devices;
    params.n_gpu_layers = model->on_cpu ? 0 : -1;
    params.use_extra_bufts =
        !model->own_kernels || !summary->covered_tensors || summary->covered_tensors < summary->quantised_tensors;
    model->weights = llama_model_load_from_file(path, params);
    if (!model->weights) {
        hearth_status status = runtime_failure(error, HEARTH_BAD_MODEL, "llama.cpp could not load it");
        error_prefix(error, "%s", path);
        return status;
    }
    if (llama_model_has_encoder(model->weights) || !llama_model_has_decoder(model->weights) ||
        llama_model_is_diffusion(model->weights))
        return FAIL(error, HEARTH_BAD_MODEL, "%s is not a text model that generates one token after another", path);
    model->vocabulary = llama_model_get_vocab(model->weights);
    model->recurrent = llama_model_is_recurrent(model->weights) || llama_model_is_hybrid(model->weights);
    return HEARTH_OK;
}

/* Evaluates one token, which shows that the settings work and whose attention kernel they get. */
static hearth_status try_out(hearth_engine_model *model, bool *own_attention, hearth_error *error) {
    hearth_engine_sequence *sequence = NULL;
    TRY(sequence_open(model, &sequence, error));
    model->spare = sequence;
    TRY(sequence_eval(sequence, &(hearth_eval){.tokens = (hearth_token[]){0}, .count = 1}, error));
    *own_attention = sequence_has_own_attention(sequence);
    return sequence_truncate(sequence, 0, error);
}

static void describe_arithmetic(hearth_engine_model *model, bool own_attention) {
    buffer features = {0};
    runtime_features(ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU), &features);
    json_t *parts =
        json_pack("{s:s, s:o, s:s, s:s?, s:s}", "ggml_commit", ggml_commit(), "device_model",
                  json_from_text(ggml_backend_dev_description(model->device)), "cpu_features", buffer_text(&features),
                  "attention_kernel", model->own_kernels ? attention_hook_variant() : NULL, "attention_coverage",
                  own_attention ? "all" : "not all");
    if (model->own_kernels && matmul_hook_variant())
        json_object_set_new(parts, "matmul_kernel", json_string(matmul_hook_variant()));
    /* Both libraries take switches from the environment. */
    uv_env_item_t *variables = NULL;
    int count = 0;
    uv_os_environ(&variables, &count);
    for (int i = 0; i < count; i++)
        if (text_starts_with(variables[i].name, "GGML_") || text_starts_with(variables[i].name, "LLAMA_ATTN_"))
            json_object_set_new(parts, variables[i].name, json_from_text(variables[i].value));
    uv_os_free_environ(variables, count);
    json_append_to(&model->arithmetic, parts, JSON_COMPACT);
    json_decref(parts);
    buffer_free(&features);
}

static void list_limitations(hearth_engine_model *model, bool own_attention) {
    string_list *list = &model->limitations;
    if (model->on_cpu && runtime_slow_build_warning())
        LIST_PUSH(list, xstrdup(runtime_slow_build_warning()));
    if (model->own_kernels && !own_attention && !llama_model_is_recurrent(model->weights))
        LIST_PUSH(list, xstrdup("Hearth's attention kernel does not cover this model, KV type or CPU, so llama.cpp's "
                                "own runs, which is slower on long contexts."));
    if (model->recurrent)
        LIST_PUSH(list, xstrdup("Recurrent state cannot be rewound, so a changed prompt resumes from a checkpoint."));
    LIST_PUSH(list, NULL);
}

static hearth_engine_model_info describe_model(hearth_engine_model *model, const device_habits *habits,
                                               bool own_attention) {
    const struct llama_vocab *vocabulary = model->vocabulary;
    describe_arithmetic(model, own_attention);
    list_limitations(model, own_attention);
    runtime_driver(model->device, &model->driver);
    LIST_PUSH(&model->files, NULL);
    return (hearth_engine_model_info){
        .runtime_version = llama_version(),
        .provider = ggml_backend_reg_name(ggml_backend_dev_backend_reg(model->device)),
        .provider_version = ggml_version(),
        .device = ggml_backend_dev_name(model->device),
        .device_class = runtime_device_class(model->device),
        .driver_version = model->driver.data,
        .chat_template = llama_model_chat_template(model->weights, NULL),
        .files = (const char *const *)model->files.items,
        .arithmetic = model->arithmetic.data,
        .limitations = (const char *const *)model->limitations.items,
        .vocab_size = (uint32_t)llama_vocab_n_tokens(vocabulary),
        .context = model->context,
        .batch_size = model->batch_size,
        .max_rows = model->max_rows,
        .grid = MIN(habits->grid, model->batch_size),
        .free_rows = habits->free_rows,
        .bos = llama_vocab_bos(vocabulary),
        .eos = llama_vocab_eos(vocabulary),
        .fim_prefix = llama_vocab_fim_pre(vocabulary),
        .fim_suffix = llama_vocab_fim_suf(vocabulary),
        .fim_middle = llama_vocab_fim_mid(vocabulary),
        .adds_bos = llama_vocab_get_add_bos(vocabulary),
        .appends = true,
        .rewinds = !model->recurrent,
        .saves = true,
        /* llama.cpp's own attention changes method with the depth, beyond what a short measurement sees. */
        .may_ignore_shape = own_attention && !model->recurrent,
        .quantizes_kv = true,
    };
}

static hearth_status prepare(hearth_engine_model *model, const char *path, const hearth_engine_options *options,
                             hearth_engine_model_info *info, hearth_error *error) {
    gguf_summary summary;
    const hearth_model_facts *facts = &summary.facts;
    TRY(read_options(options->engine_options, &model->own_kernels, error));
    TRY(gguf_inspect(path, options->kv_type, &summary, &model->files, error));
    TRY(kv_type_named(options->kv_type, &model->kv_type, error));
    uint64_t bytes = facts->weight_bytes + facts->working_bytes + facts->kv_bytes_per_token * options->context;
    TRY(runtime_device(options->device, bytes, &model->device, error));
    model->on_cpu = text_equals(runtime_device_class(model->device), "cpu");
    model->own_kernels &= model->on_cpu;
    const device_habits *habits = model->on_cpu ? &cpu_habits : &gpu_habits;
    model->kv_bytes_per_token = facts->kv_bytes_per_token;
    model->context = options->context;
    model->threads = options->threads;
    model->batch_size = MIN(MAX(habits->batch_size, options->batch_size), model->context);
    model->max_rows = MIN(habits->max_rows, model->batch_size);
    bool own_attention = false;
    TRY(load_weights(model, path, &summary, error));
    TRY(try_out(model, &own_attention, error));
    *info = describe_model(model, habits, own_attention);
    return HEARTH_OK;
}

static hearth_status model_open(const char *path, const hearth_engine_options *options, hearth_engine_model **opened,
                                hearth_engine_model_info *info, hearth_error *error) {
    hearth_engine_model *model = xcalloc(1, sizeof *model);
    hearth_status status = prepare(model, path, options, info, error);
    *opened = status == HEARTH_OK ? model : NULL;
    if (status != HEARTH_OK)
        model_close(model);
    return status;
}

static hearth_status tokenize(hearth_engine_model *model, const char *text, size_t size, hearth_token **tokens,
                              size_t *count, hearth_error *error) {
    /* A token a byte at most, but for a space that is put first. */
    int32_t room = (int32_t)size + 8;
    *tokens = xrealloc(NULL, (size_t)room, sizeof **tokens);
    int32_t made = guarded_tokenize(model->vocabulary, text, (int32_t)size, *tokens, room);
    if (made < 0 && made != INT32_MIN) {
        *tokens = xrealloc(*tokens, (size_t)-made, sizeof **tokens);
        made = guarded_tokenize(model->vocabulary, text, (int32_t)size, *tokens, -made);
    }
    if (made < 0) {
        free(*tokens);
        return FAIL(error, HEARTH_ENGINE_FAILED,
                    "llama.cpp could not tokenize the text; the model may have no token for one of its characters");
    }
    *count = (size_t)made;
    return HEARTH_OK;
}

static const char *token_bytes(hearth_engine_model *model, hearth_token token, size_t *size, unsigned *flags) {
    enum llama_token_attr attributes = llama_vocab_get_attr(model->vocabulary, token);
    *flags = (attributes & (LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_UNKNOWN) ? HEARTH_TOKEN_CONTROL : 0) |
             (attributes & LLAMA_TOKEN_ATTR_USER_DEFINED ? HEARTH_TOKEN_ADDED : 0) |
             (attributes & LLAMA_TOKEN_ATTR_LSTRIP ? HEARTH_TOKEN_STRIPS_LEFT : 0) |
             (attributes & LLAMA_TOKEN_ATTR_RSTRIP ? HEARTH_TOKEN_STRIPS_RIGHT : 0) |
             (llama_vocab_is_eog(model->vocabulary, token) ? HEARTH_TOKEN_END : 0);
    /* A token's bytes are never longer than its entry in the vocabulary. */
    size_t room = strlen(llama_vocab_get_text(model->vocabulary, token)) + 64;
    char *bytes = buffer_reserve(&model->piece, room);
    int32_t made = llama_token_to_piece(model->vocabulary, token, bytes, (int32_t)room, 0, true);
    *size = (size_t)MAX(made, 0);
    return bytes;
}

static hearth_status quantize(const char *source, const char *target, const char *weights, hearth_error *error) {
    static const struct {
        const char *name;
        enum llama_ftype type;
    } types[] = {{"F16", LLAMA_FTYPE_MOSTLY_F16},       {"Q8_0", LLAMA_FTYPE_MOSTLY_Q8_0},
                 {"Q6_K", LLAMA_FTYPE_MOSTLY_Q6_K},     {"Q5_K_M", LLAMA_FTYPE_MOSTLY_Q5_K_M},
                 {"Q4_K_M", LLAMA_FTYPE_MOSTLY_Q4_K_M}, {"Q4_0", LLAMA_FTYPE_MOSTLY_Q4_0}};
    TRY(runtime_start(error));
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcasecmp(weights, types[i].name) != 0)
            continue;
        llama_model_quantize_params params = llama_model_quantize_default_params();
        params.ftype = types[i].type;
        return llama_model_quantize(source, target, &params) == 0
                   ? HEARTH_OK
                   : runtime_failure(error, HEARTH_ENGINE_FAILED, "llama.cpp could not write the quantised model");
    }
    return FAIL(error, HEARTH_UNSUPPORTED, "\"%s\" is not one of F16, Q8_0, Q6_K, Q5_K_M, Q4_K_M and Q4_0", weights);
}

const hearth_engine *hearth_engine_entry(void) {
    static const hearth_engine table = {
        .abi = HEARTH_ENGINE_ABI,
        .name = "llamacpp",
        .model_format = "gguf",
        .describe = runtime_describe,
        .recognizes = gguf_recognizes,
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
        .quantize = quantize,
    };
    return &table;
}
