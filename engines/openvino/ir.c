#include "ir.h"

#include "base/file.h"
#include "base/text.h"

#include <stdio.h>

#define REBUILD "`hearth model build NAME --format openvino`"

/* What the folders of other kinds of model have in place of IR_GRAPH. */
static const struct {
    const char *file, *kind;
} other_models[] = {
    {"openvino_vision_embeddings_model.xml", "a vision-language"},
    {"openvino_language_model.xml", "a vision-language"},
    {"openvino_encoder_model.xml", "an encoder-decoder"},
};

static const struct {
    const char *element, *name;
    unsigned bits;
} weight_types[] = {{"u4", "int4", 4},    {"i4", "int4", 4}, {"nf4", "nf4", 4},    {"f4e2m1", "fp4", 4},
                    {"u8", "int8", 8},    {"i8", "int8", 8}, {"f8e4m3", "fp8", 8}, {"f16", "f16", 16},
                    {"bf16", "bf16", 16}, {"f32", "f32", 32}};

typedef struct graph_summary {
    uint64_t weights_end, weights_of_type[COUNT_OF(weight_types)];
    bool has_state;
} graph_summary;

bool ir_recognizes(const char *path) {
    bool found = folder_has(path, IR_GRAPH) || folder_has(path, IR_WEIGHTS) || text_ends_with(path, IR_GRAPH);
    for (size_t i = 0; i < COUNT_OF(other_models); i++)
        found = found || folder_has(path, other_models[i].file);
    return found;
}

static uint64_t number_after(const char *tag, size_t size, const char *opening) {
    const char *found = text_find(tag, size, opening, strlen(opening));
    return found ? strtoull(found + strlen(opening), NULL, 10) : 0;
}

/* OpenVINO writes each constant as <data element_type="u4" shape="..." offset="0" size="64" />. */
static void summarize(const char *xml, graph_summary *summary) {
    static const char opening[] = "<data element_type=\"";
    summary->has_state = strstr(xml, "type=\"ReadValue\"") != NULL;
    for (const char *tag = xml; (tag = strchr(tag, '<')); tag++) {
        if (!text_starts_with(tag, opening))
            continue;
        const char *element = tag + strlen(opening);
        size_t tag_size = strcspn(element, "<"), element_size = strcspn(element, "\"<");
        uint64_t size = number_after(element, tag_size, " size=\"");
        summary->weights_end = MAX(summary->weights_end, number_after(element, tag_size, " offset=\"") + size);
        for (size_t i = 0; i < COUNT_OF(weight_types); i++)
            if (strlen(weight_types[i].element) == element_size && text_starts_with(element, weight_types[i].element))
                summary->weights_of_type[i] += size * 8 / weight_types[i].bits;
    }
}

static hearth_status read_graph(const char *path, graph_summary *summary, hearth_error *error) {
    buffer xml = {0};
    hearth_status status = file_read(path, 256 * MIB, &xml, error);
    if (status == HEARTH_OK && !strstr(buffer_text(&xml), "</net>"))
        status =
            FAIL(error, HEARTH_BAD_MODEL, "%s is cut off or is no OpenVINO graph; pull it again or run " REBUILD, path);
    summarize(buffer_text(&xml), summary);
    buffer_free(&xml);
    return status;
}

static hearth_status read_decoder(ir_files *files, hearth_error *error) {
    model_folder *folder = &files->folder;
    graph_summary summary = {0};
    TRY(folder_require(folder, IR_GRAPH, &files->graph, error));
    TRY(read_graph(files->graph, &summary, error));
    TRY(folder_require_size(folder, IR_WEIGHTS, summary.weights_end, &files->facts.weight_bytes, error));
    if (!summary.has_state)
        return FAIL(error, HEARTH_BAD_MODEL,
                    "%s is not a stateful text decoder; export it with --task text-generation-with-past and without "
                    "--disable-stateful, or run " REBUILD,
                    files->graph);
    size_t most = 0;
    for (size_t i = 0; i < COUNT_OF(weight_types); i++)
        most = summary.weights_of_type[i] > summary.weights_of_type[most] ? i : most;
    snprintf(files->facts.weights, sizeof files->facts.weights, "%s", weight_types[most].name);
    return folder_require(folder, IR_WEIGHTS, &files->weights, error);
}

hearth_status ir_open(const char *path, const char *kv_type, ir_files *files, hearth_error *error) {
    *files = (ir_files){0};
    model_folder *folder = &files->folder;
    TRY(folder_open(path, folder, error));
    for (size_t i = 0; i < COUNT_OF(other_models); i++)
        if (folder_has(folder->path, other_models[i].file))
            return folder_refuse_modality(folder, other_models[i].kind, error);
    if (!text_equals(kv_type, "f16"))
        return FAIL(error, HEARTH_UNSUPPORTED,
                    "OpenVINO requantizes a %s KV cache as it grows, so reuse would change answers; use f16", kv_type);
    TRY(read_decoder(files, error));

    model_shape shape = folder_shape(folder);
    if (!shape.context || !shape.layers)
        return FAIL(error, HEARTH_BAD_MODEL,
                    "%s has no config.json that gives max_position_embeddings and num_hidden_layers; copy the source "
                    "model's there",
                    folder->path);
    snprintf(files->facts.family, sizeof files->facts.family, "%s",
             json_text_at(folder->config, "model_type", "unknown"));
    snprintf(files->facts.kv_type, sizeof files->facts.kv_type, "%s", kv_type);
    files->facts.parameters = folder_parameters(folder);
    folder_estimate(&shape, 2, &files->facts);
    return HEARTH_OK;
}
