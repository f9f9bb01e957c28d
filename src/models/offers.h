/* Which of a repository's files make a model. */
#pragma once

#include "models/hub.h"
#include "models/names.h"

typedef struct prebuilt {
    const model_format *format;
    char weights[NAME_LIMIT];
    hub_choice files; /* for GGUF the one to open is first; free `items` */
} prebuilt;

/* The best prebuilt model of the spec's format and weights, in `folder` if that is not NULL.
 * HEARTH_NOT_FOUND says what the repository offers instead. */
hearth_status offers_prebuilt(const hub_listing *listing, const model_spec *spec, const char *folder, prebuilt *chosen,
                              hearth_error *error);

/* Weights, configuration and tokenizer: never code or pickles. */
bool is_source_file(const char *name);
/* The files to convert from; false if there are no safetensors at the top. */
bool offers_source(const hub_listing *listing, hub_choice *files);
