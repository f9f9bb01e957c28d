#include "decoder.h"

#include "base/text.h"

enum { TOKENS, POSITIONS, MASK, BEAM, PAST, SPAN, BLOCKS, BLOCK_SPAN, TOTAL, FIRST_ROW, ROLE_COUNT };

static const char *const role_names[ROLE_COUNT] = {
    [TOKENS] = "input_ids",      [POSITIONS] = "position_ids",
    [MASK] = "attention_mask",   [BEAM] = "beam_idx",
    [PAST] = "past_lens",        [SPAN] = "subsequence_begins",
    [BLOCKS] = "block_indices",  [BLOCK_SPAN] = "block_indices_begins",
    [TOTAL] = "max_context_len", [FIRST_ROW] = SHIM_FIRST_ROW,
};

/* [blocks, heads, tokens, row] */
#define PAGED_RANK 4
#define PAGED_TOKEN_AXIS 2

static hearth_status add_input(decoder *graph, size_t index, hearth_error *error) {
    shim_name given;
    shim_tensor port;
    TRY(shim_input(graph->program, index, &given, &port, error));
    const char *name = given.text;
    bool is_cache = text_starts_with(name, "key_cache.") || text_starts_with(name, "value_cache.");
    if (graph->paged && is_cache && port.rank == PAGED_RANK && port.shape[PAGED_TOKEN_AXIS] > 0) {
        LIST_PUSH(&graph->caches, (decoder_cache){index, PAGED_TOKEN_AXIS, port});
        return HEARTH_OK;
    }
    for (int role = 0; role < ROLE_COUNT; role++)
        if (text_equals(name, role_names[role]) && port.rank <= 2 && port.element_size >= sizeof(int32_t)) {
            LIST_PUSH(&graph->inputs, (decoder_input){index, role, port});
            return HEARTH_OK;
        }
    return FAIL(error, HEARTH_BAD_MODEL,
                "the model has an input, %s, that a plain text decoder does not; choose a text model", name);
}

hearth_status decoder_describe(decoder *graph, hearth_error *error) {
    for (size_t i = 0; i < shim_input_count(graph->program); i++)
        TRY(add_input(graph, i, error));
    shim_tensor logits;
    TRY(shim_logits_port(graph->program, &logits, error));
    graph->vocab_size = logits.rank ? logits.shape[logits.rank - 1] : 0;
    if (graph->vocab_size == 0 || (graph->paged && graph->caches.count == 0))
        return FAIL(error, HEARTH_BAD_MODEL, "the model's logits or KV cache have no fixed width; export it again");
    return HEARTH_OK;
}

void decoder_close(decoder *graph) {
    shim_program_close(graph->program);
    free(graph->inputs.items);
    free(graph->caches.items);
    *graph = (decoder){0};
}

size_t decoder_token_size(const decoder *graph) {
    size_t size = 0;
    for (size_t i = 0; i < graph->caches.count; i++) {
        plane kv = plane_of(&graph->caches.items[i].port, graph->caches.items[i].token_axis);
        size += plane_token_size(&kv);
    }
    return size;
}

/* Every input but the tokens is an arithmetic series. */
typedef struct series {
    size_t count, first, step;
} series;

static series series_for(const decoder *graph, int role, size_t past, const hearth_eval *eval) {
    size_t total = past + eval->count;
    size_t block_tokens = graph->paged ? graph->caches.items[0].port.shape[PAGED_TOKEN_AXIS] : 1;
    size_t blocks = (total + block_tokens - 1) / block_tokens;
    const series by_role[ROLE_COUNT] = {
        [TOKENS] = {eval->count, 0, 0}, [POSITIONS] = {eval->count, past, 1},
        [MASK] = {total, 1, 0},         [BEAM] = {1, 0, 0},
        [PAST] = {1, past, 0},          [SPAN] = {2, 0, eval->count},
        [BLOCKS] = {blocks, 0, 1},      [BLOCK_SPAN] = {2, 0, blocks},
        [TOTAL] = {1, total, 0},        [FIRST_ROW] = {1, eval->count - MAX(eval->rows, 1), 0},
    };
    return by_role[role];
}

static shim_tensor filled(const decoder_input *input, series values, const hearth_token *tokens) {
    shim_tensor tensor = input->port;
    for (size_t axis = 0; axis < tensor.rank; axis++)
        tensor.shape[axis] = axis + 1 == tensor.rank ? values.count : 1;
    void *data = xcalloc(values.count, tensor.element_size);
    for (size_t i = 0; i < values.count; i++) {
        int64_t value = input->role == TOKENS ? tokens[i] : (int64_t)(values.first + i * values.step);
        if (tensor.element_size == sizeof(int64_t))
            ((int64_t *)data)[i] = value;
        else
            ((int32_t *)data)[i] = (int32_t)value;
    }
    tensor.data = data;
    return tensor;
}

static hearth_status infer(const decoder *graph, shim_request *request, const hearth_eval *eval, hearth_error *error) {
    const float *logits;
    size_t count, wanted = eval->rows * graph->vocab_size;
    TRY(shim_infer(request, &logits, &count, error));
    if (count < wanted)
        return FAIL(error, HEARTH_ENGINE_FAILED, "OpenVINO gave %zu logits in place of %zu", count, wanted);
    if (wanted)
        memcpy(eval->logits, logits + count - wanted, wanted * sizeof *logits);
    return HEARTH_OK;
}

hearth_status decoder_step(const decoder *graph, shim_request *request, size_t past, const hearth_eval *eval,
                           hearth_error *error) {
    string_list blocks = {0};
    hearth_status status = HEARTH_OK;
    for (size_t i = 0; status == HEARTH_OK && i < graph->inputs.count; i++) {
        const decoder_input *input = &graph->inputs.items[i];
        shim_tensor tensor = filled(input, series_for(graph, input->role, past, eval), eval->tokens);
        LIST_PUSH(&blocks, tensor.data);
        status = shim_bind(request, input->index, &tensor, error);
    }
    if (status == HEARTH_OK)
        status = infer(graph, request, eval, error);
    string_list_free(&blocks);
    return status;
}
