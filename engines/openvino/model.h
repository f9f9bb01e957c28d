#pragma once

#include "decoder.h"
#include "folder/vocabulary.h"
#include "ir.h"
#include "routes.h"

struct hearth_engine_model {
    ir_files files;
    vocabulary words;
    json_t *options, *present_devices;
    route taken;
    decoder graph;
    size_t context;
    bool appends, rewinds;
    char *arithmetic, *driver;
    string_list limitations;
};

hearth_status model_open(const char *path, const hearth_engine_options *options, hearth_engine_model **model,
                         hearth_engine_model_info *info, hearth_error *error);
void model_close(hearth_engine_model *model);
