/* What `model pull` and `model build` share. */
#pragma once

#include "cli/command.h"

/* clang-format off */
#define MODEL_ORDER_OPTIONS \
    {"format", 0, CLI_TEXT, "FORMAT", "gguf (the default), openvino or onnx"}, \
    {"weights", 0, CLI_TEXT, "TYPE", "such as q4_0, q8_0 or int4"}, \
    {"revision", 0, CLI_TEXT, "REVISION", "a branch, tag or commit of the repository"}, \
    {"name", 0, CLI_TEXT, "NAME", "install it under this name"}, \
    {"keep-source", 0, CLI_FLAG, NULL, "keep downloaded safetensors for another build"}
/* clang-format on */

hearth_status model_order_run(const cli_call *call, bool builds, hearth_error *error);
