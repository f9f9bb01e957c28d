/* Installed models. One name may have several artifacts, which differ in format or weights. */
#pragma once

#include "base/json.h"

/* Owns its fields. */
typedef struct model_artifact {
    char *name;    /* for a path, its stem */
    char *id;      /* resolves to this artifact alone: NAME:FORMAT:WEIGHTS, or the path if it is not installed */
    char *path;    /* absolute: what hearth_model_open takes */
    char *format;  /* "gguf", "openvino" or "onnx"; NULL if it is not installed */
    char *weights; /* such as "q4_0" or "int8"; NULL if it is not installed */
    uint64_t bytes;
    int64_t modified_ms; /* Unix time */
    json_t *record;      /* source, revision, licence, tools and digests (docs/models.md); NULL if not installed */
} model_artifact;

typedef LIST(model_artifact) model_list;

/* Every installed artifact, best first: by the catalog's order, then by name, GGUF before other formats. */
hearth_status models_list(model_list *list, hearth_error *error);

/* Every artifact that `wanted` can mean, best first; HEARTH_NOT_FOUND, with the cure, if there is none.
 * `wanted` is a path, or NAME, NAME:WEIGHTS, NAME:FORMAT or NAME:FORMAT:WEIGHTS in any case (":latest" is NAME).
 * NULL is the default: the `model` setting, else the best installed name. A bare name that is installed wins over
 * a file of that name. The stem of the setting's file also names that file. */
hearth_status models_match(const char *wanted, model_list *matches, hearth_error *error);
/* The first of those. */
hearth_status models_resolve(const char *wanted, model_artifact *artifact, hearth_error *error);

/* {"name", "id", "path", "format", "weights", "bytes", "modified_ms", "record"}. */
json_t *model_artifact_json(const model_artifact *artifact);
void model_artifact_free(model_artifact *artifact);
void model_list_free(model_list *list);
