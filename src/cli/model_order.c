#include "cli/model_order.h"

#include "base/text.h"
#include "models/acquire.h"

hearth_status model_order_run(const cli_call *call, bool builds, hearth_error *error) {
    static const model_observer observer = {cli_note, cli_progress, cli_interrupted};
    model_order order = {.source = call->arguments[0],
                         .format = json_text_at(call->options, "format", NULL),
                         .weights = json_text_at(call->options, "weights", NULL),
                         .revision = json_text_at(call->options, "revision", NULL),
                         .name = json_text_at(call->options, "name", NULL),
                         .folder = json_text_at(call->options, "folder", NULL),
                         .builds = builds,
                         .keeps_source = json_flag_at(call->options, "keep-source", false),
                         .observer = &observer};
    model_artifact artifact;
    TRY(models_acquire(&order, &artifact, error));
    json_t *described = model_artifact_json(&artifact);
    if (call->json)
        cli_print_json(described);
    else
        cli_print("%s is ready (%s)\n", artifact.id, size_text(artifact.bytes).text);
    json_decref(described);
    model_artifact_free(&artifact);
    return HEARTH_OK;
}
