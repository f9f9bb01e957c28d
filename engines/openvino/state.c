/* Moves a stateful model's KV cache between its device and the host. */
#include "sequence.h"

/* The one axis on which `after` is longer, by `tokens`; else the rank. */
static size_t grown_axis(const shim_tensor *before, const shim_tensor *after, size_t tokens) {
    size_t grown = after->rank, changes = 0;
    for (size_t axis = 0; axis < after->rank; axis++) {
        changes += after->shape[axis] != before->shape[axis];
        grown = after->shape[axis] == before->shape[axis] + tokens ? axis : grown;
    }
    return changes == 1 && (grown == 0 || after->shape[0] == 1) ? grown : after->rank;
}

static hearth_status watch_growth(decoder *graph, shim_request *request, hearth_error *error) {
    const hearth_eval eval = {.tokens = (const hearth_token[]){0, 0}, .count = 2};
    TRY(decoder_step(graph, request, 0, &eval, error));
    for (size_t i = 0; i < shim_state_count(request); i++) {
        decoder_cache cache = {.index = i};
        TRY(shim_state_get(request, i, &cache.port, error));
        LIST_PUSH(&graph->caches, cache);
    }
    TRY(decoder_step(graph, request, eval.count, &eval, error));
    for (size_t i = 0; i < graph->caches.count; i++) {
        decoder_cache *cache = &graph->caches.items[i];
        shim_tensor after;
        TRY(shim_state_get(request, i, &after, error));
        cache->token_axis = grown_axis(&cache->port, &after, eval.count);
        if (cache->token_axis == after.rank)
            graph->caches.count = 0;
    }
    return HEARTH_OK;
}

hearth_status state_find_caches(decoder *graph, hearth_error *error) {
    shim_request *request;
    TRY(shim_request_open(graph->program, &request, error));
    hearth_status status = watch_growth(graph, request, error);
    shim_request_close(request);
    return status;
}

/* Copies tokens [first, end) of a state to the same places in `target`. */
static hearth_status fetch(shim_request *request, const decoder_cache *cache, size_t first, size_t end,
                           const plane *target, hearth_error *error) {
    if (first >= end)
        return HEARTH_OK;
    shim_tensor state;
    TRY(shim_state_get(request, cache->index, &state, error));
    plane source = plane_of(&state, cache->token_axis);
    if (source.block_tokens < end || source.heads != target->heads || source.row_size != target->row_size)
        return FAIL(error, HEARTH_ENGINE_FAILED, "OpenVINO's KV cache has lost its shape");
    plane_copy(target, first, &source, first, end - first);
    return HEARTH_OK;
}

hearth_status state_pull(hearth_engine_sequence *sequence, size_t first, hearth_error *error) {
    const decoder *graph = &sequence->model->graph;
    for (size_t i = 0; i < graph->caches.count; i++)
        TRY(fetch(sequence->request, &graph->caches.items[i], first, sequence->host_first, &sequence->planes[i],
                  error));
    sequence->host_first = MIN(sequence->host_first, first);
    return HEARTH_OK;
}

hearth_status state_push(hearth_engine_sequence *sequence, hearth_error *error) {
    const decoder *graph = &sequence->model->graph;
    size_t kept = sequence->host_first, length = sequence->length;
    if (length == 0)
        return shim_state_reset(sequence->request, error);
    for (size_t i = 0; i < graph->caches.count; i++) {
        const decoder_cache *cache = &graph->caches.items[i];
        shim_tensor state = cache->port;
        state.shape[cache->token_axis] = length;
        TRY(shim_state_draft(sequence->request, &state, error));
        plane draft = plane_of(&state, cache->token_axis);
        TRY(fetch(sequence->request, cache, 0, kept, &draft, error));
        if (kept < length)
            plane_copy(&draft, kept, &sequence->planes[i], kept, length - kept);
        TRY(shim_state_set(sequence->request, cache->index, error));
    }
    return HEARTH_OK;
}
