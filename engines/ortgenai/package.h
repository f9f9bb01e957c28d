/* A folder made for ONNX Runtime GenAI: genai_config.json and the graphs that it names. Needs no runtime. */
#pragma once

#include "graph.h"

#define PACKAGE_CONFIG "genai_config.json"

typedef struct package {
    model_folder folder;
    json_t *config;
    const json_t *model, *decoder; /* parts of the config */
    char *built_for;               /* the device that the config names, or NULL */
    uint32_t vocab_size;
    bool is_pipeline, is_windowed;
    bool has_one_sequence; /* the provider keeps the KV cache, and has only one */
    hearth_model_facts facts;
} package;

/* Close the package even after a failure. */
hearth_status package_open(const char *path, const char *kv_type, package *files, hearth_error *error);
void package_close(package *files);
/* Refuses a config that would make the runtime load a library, or read or write a file of its choosing. */
hearth_status package_check_harmless(const package *files, hearth_error *error);
