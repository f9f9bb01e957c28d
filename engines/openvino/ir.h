/* A folder that optimum-cli exported, read without the runtime. */
#pragma once

#include "folder/folder.h"

#define IR_GRAPH "openvino_model.xml"
#define IR_WEIGHTS "openvino_model.bin"

typedef struct ir_files {
    model_folder folder;
    const char *graph, *weights; /* paths */
    hearth_model_facts facts;
} ir_files;

bool ir_recognizes(const char *path);
/* Close files->folder even after a failure. */
hearth_status ir_open(const char *path, const char *kv_type, ir_files *files, hearth_error *error);
