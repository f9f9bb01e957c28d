#include "cli/model_order.h"

static hearth_status run(cli_call *call, hearth_error *error) { return model_order_run(call, true, error); }

static const cli_option options[] = {MODEL_ORDER_OPTIONS, {0}};

const cli_command command_model_build = {
    .name = "model build",
    .usage = "NAME|OWNER/REPOSITORY|FOLDER",
    .summary = "Convert a safetensors model to GGUF, OpenVINO or ONNX",
    .min_arguments = 1,
    .max_arguments = 1,
    .shared = CLI_JSON,
    .options = options,
    .run = run,
};
