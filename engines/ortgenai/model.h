#pragma once

#include "folder/vocabulary.h"
#include "library.h"
#include "package.h"
#include "providers.h"

#include <stdatomic.h>

struct hearth_engine_model {
    package files;
    vocabulary words;
    json_t *options;
    provider_device device;
    OgaModel *loaded;
    OgaGeneratorParams *parameters;
    uint32_t context;
    bool appends, rewinds;
    atomic_size_t open_sequences;
    char *arithmetic;
    LIST(const char *) limitations;
};

hearth_status model_open(const char *path, const hearth_engine_options *options, hearth_engine_model **model,
                         hearth_engine_model_info *info, hearth_error *error);
void model_close(hearth_engine_model *model);
/* Creates model->loaded and model->parameters. Unless `shares_with_cpu`, the provider must take the whole graph. */
hearth_status model_load(hearth_engine_model *model, const hearth_engine_options *options, bool shares_with_cpu,
                         hearth_error *error);

hearth_status sequence_open(hearth_engine_model *model, hearth_engine_sequence **sequence, hearth_error *error);
void sequence_close(hearth_engine_sequence *sequence);
hearth_status sequence_eval(hearth_engine_sequence *sequence, const hearth_eval *eval, hearth_error *error);
size_t sequence_length(const hearth_engine_sequence *sequence);
hearth_status sequence_truncate(hearth_engine_sequence *sequence, size_t length, hearth_error *error);
void sequence_memory(const hearth_engine_sequence *sequence, hearth_memory *memory);
