/* A model folder in Hugging Face's layout: the files around the weights, which OpenVINO and ONNX models share. */
#pragma once

#include "base/json.h"
#include "hearth_engine.h"

typedef struct model_folder {
    char *path;
    json_t *config;    /* config.json; an empty object where there is none */
    string_list files; /* every file that was read or added, then NULL */
} model_folder;

#define FOLDER_JSON_LIMIT (256 * MIB)

bool folder_has(const char *path, const char *name);
/* Refuses a model whose config.json says that it is not a text decoder. Close the folder even after a failure. */
hearth_status folder_open(const char *path, model_folder *folder, hearth_error *error);
void folder_close(model_folder *folder);

/* Counts a file that must be there among those that decide the output. `*path` lives as long as the folder. */
hearth_status folder_require(model_folder *folder, const char *name, const char **path, hearth_error *error);
/* The same, and refuses a file with fewer than `size` bytes. */
hearth_status folder_require_size(model_folder *folder, const char *name, uint64_t size, uint64_t *actual_size,
                                  hearth_error *error);
/* Reads and counts a JSON object; an absent file gives an empty one. */
hearth_status folder_read_json(model_folder *folder, const char *name, json_t **object, hearth_error *error);
hearth_status folder_refuse_modality(const model_folder *folder, const char *kind, hearth_error *error);

typedef struct model_shape {
    uint64_t layers, hidden, heads, kv_heads, head_size, feed_forward, vocabulary, context;
} model_shape;

/* What config.json gives; the rest is 0. */
model_shape folder_shape(const model_folder *folder);
/* Fills in the trained context, the KV size and the working memory, given facts->weight_bytes. */
void folder_estimate(const model_shape *shape, size_t kv_element_size, hearth_model_facts *facts);
/* From the shape of a transformer with gated feed-forward layers; 0 if config.json does not give it. */
uint64_t folder_parameters(const model_folder *folder);
