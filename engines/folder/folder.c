#include "folder/folder.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <inttypes.h>

#define FETCH_AGAIN "pull or build the model again"

bool folder_has(const char *path, const char *name) {
    char *file = path_join(path, name);
    bool has = file_stat(file).kind == FILE_REGULAR;
    free(file);
    return has;
}

/* Takes `path` over. */
static const char *count_file(model_folder *folder, char *path) {
    string_list *files = &folder->files;
    for (size_t i = 0; i < files->count; i++)
        if (text_equals(files->items[i], path)) {
            free(path);
            return files->items[i];
        }
    LIST_RESERVE(files, 2);
    files->items[files->count++] = path;
    files->items[files->count] = NULL;
    return path;
}

hearth_status folder_require(model_folder *folder, const char *name, const char **path, hearth_error *error) {
    if (!folder_has(folder->path, name))
        return FAIL(error, HEARTH_BAD_MODEL, "%s has no %s; " FETCH_AGAIN, folder->path, name);
    *path = count_file(folder, path_join(folder->path, name));
    return HEARTH_OK;
}

hearth_status folder_require_size(model_folder *folder, const char *name, uint64_t size, uint64_t *actual_size,
                                  hearth_error *error) {
    const char *path;
    TRY(folder_require(folder, name, &path, error));
    *actual_size = file_stat(path).size;
    if (*actual_size < size)
        return FAIL(error, HEARTH_BAD_MODEL, "%s is cut off: it has %" PRIu64 " of %" PRIu64 " bytes; " FETCH_AGAIN,
                    path, *actual_size, size);
    return HEARTH_OK;
}

hearth_status folder_read_json(model_folder *folder, const char *name, json_t **object, hearth_error *error) {
    if (!folder_has(folder->path, name)) {
        *object = json_object();
        return HEARTH_OK;
    }
    const char *path = count_file(folder, path_join(folder->path, name));
    hearth_error cause = {.message = "it is not a JSON object"};
    *object = NULL;
    if (json_read_file(path, FOLDER_JSON_LIMIT, object, &cause) == HEARTH_OK && json_is_object(*object))
        return HEARTH_OK;
    json_decref(*object);
    *object = NULL;
    return FAIL(error, HEARTH_BAD_MODEL, "the model's %s cannot be read (%s); " FETCH_AGAIN, name, cause.message);
}

hearth_status folder_refuse_modality(const model_folder *folder, const char *kind, hearth_error *error) {
    return FAIL(error, HEARTH_BAD_MODEL, "%s holds %s model, and Hearth runs only text decoders; choose a text model",
                folder->path, kind);
}

static const char *other_modality(const json_t *config) {
    static const struct {
        const char *key, *kind;
    } signs[] = {
        {"vision_config", "a vision-language"},
        {"img_processor", "a vision-language"},
        {"mm_vision_tower", "a vision-language"},
        {"audio_config", "a speech"},
        {"num_mel_bins", "a speech"},
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        const json_t *sign = json_object_get(config, signs[i].key);
        if (sign && !json_is_null(sign))
            return signs[i].kind;
    }
    return json_flag_at(config, "is_encoder_decoder", false) ? "an encoder-decoder" : NULL;
}

hearth_status folder_open(const char *path, model_folder *folder, hearth_error *error) {
    *folder = (model_folder){0};
    TRY(path_resolve(path, &folder->path, error));
    if (file_stat(folder->path).kind != FILE_FOLDER)
        return FAIL(error, HEARTH_BAD_MODEL, "%s is one file of a model; name the folder that holds it", path);
    TRY(folder_read_json(folder, "config.json", &folder->config, error));
    const char *kind = other_modality(folder->config);
    return kind ? folder_refuse_modality(folder, kind, error) : HEARTH_OK;
}

void folder_close(model_folder *folder) {
    free(folder->path);
    json_decref(folder->config);
    string_list_free(&folder->files);
    *folder = (model_folder){0};
}

/* Older families spell the same fact differently. */
static uint64_t count_at(const json_t *config, const char *key, const char *older_key, uint64_t otherwise) {
    int64_t count = json_integer_at(config, key, json_integer_at(config, older_key, 0));
    return count > 0 && count <= INT32_MAX ? (uint64_t)count : otherwise;
}

model_shape folder_shape(const model_folder *folder) {
    const json_t *config = folder->config;
    model_shape shape = {
        .layers = count_at(config, "num_hidden_layers", "n_layer", 0),
        .hidden = count_at(config, "hidden_size", "n_embd", 0),
        .heads = count_at(config, "num_attention_heads", "n_head", 0),
        .feed_forward = count_at(config, "intermediate_size", "n_inner", 0),
        .vocabulary = count_at(config, "vocab_size", "padded_vocab_size", 0),
        .context = count_at(config, "max_position_embeddings", "n_positions", 0),
    };
    shape.kv_heads = count_at(config, "num_key_value_heads", "num_kv_heads", shape.heads);
    shape.head_size = count_at(config, "head_dim", "kv_channels", shape.heads ? shape.hidden / shape.heads : 0);
    return shape;
}

void folder_estimate(const model_shape *shape, size_t kv_element_size, hearth_model_facts *facts) {
    facts->trained_context = (uint32_t)shape->context;
    facts->kv_bytes_per_token = 2 * shape->layers * shape->kv_heads * shape->head_size * kv_element_size;
    /* Both runtimes repack the weights for their kernels, beside the file's own pages. */
    facts->working_bytes = 256 * MIB + facts->weight_bytes;
}

uint64_t folder_parameters(const model_folder *folder) {
    model_shape shape = folder_shape(folder);
    if (!shape.layers || !shape.hidden || !shape.feed_forward)
        return 0;
    uint64_t experts = count_at(folder->config, "num_local_experts", "num_experts", 1);
    uint64_t expert_size = count_at(folder->config, "moe_intermediate_size", "intermediate_size", shape.feed_forward);
    uint64_t layer_rows = 2 * (shape.heads + shape.kv_heads) * shape.head_size + 3 * experts * expert_size + 2;
    uint64_t tables = json_flag_at(folder->config, "tie_word_embeddings", true) ? 1 : 2;
    return shape.hidden * (shape.layers * layer_rows + tables * shape.vocabulary + 1);
}
