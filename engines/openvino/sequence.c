#include "sequence.h"

#include "base/text.h"

#define CACHE_LINE 64

static void free_planes(hearth_engine_sequence *sequence) {
    free(sequence->memory);
    free(sequence->planes);
    sequence->memory = NULL;
    sequence->planes = NULL;
}

/* Room for the context and no more. The system hands its pages over only as tokens reach them. */
static hearth_status make_planes(hearth_engine_sequence *sequence, hearth_error *error) {
    const decoder *graph = &sequence->model->graph;
    if (sequence->planes)
        return HEARTH_OK;
    const decoder_cache *first = &graph->caches.items[0];
    size_t context = sequence->model->context;
    size_t block_tokens = graph->paged ? first->port.shape[first->token_axis] : context;
    size_t blocks = (context + block_tokens - 1) / block_tokens;
    size_t size = blocks * block_tokens * decoder_token_size(graph);
    if (!(sequence->memory = calloc(1, size + CACHE_LINE)))
        return FAIL_COUNTS(error, HEARTH_NO_MEMORY, size, 0, "a KV cache of %s does not fit; use a smaller --ctx",
                           size_text(size).text);
    sequence->planes = xcalloc(graph->caches.count, sizeof(plane));
    char *next = (char *)sequence->memory + (CACHE_LINE - (uintptr_t)sequence->memory % CACHE_LINE);
    for (size_t i = 0; i < graph->caches.count; i++) {
        const decoder_cache *cache = &graph->caches.items[i];
        shim_tensor tensor = cache->port;
        tensor.shape[0] = blocks;
        tensor.shape[cache->token_axis] = block_tokens;
        tensor.data = next;
        sequence->planes[i] = plane_of(&tensor, cache->token_axis);
        next += blocks * block_tokens * plane_token_size(&sequence->planes[i]);
        if (graph->paged)
            TRY(shim_bind(sequence->request, cache->index, &tensor, error));
    }
    return HEARTH_OK;
}

static hearth_status start(hearth_engine_sequence *sequence, hearth_error *error) {
    const decoder *graph = &sequence->model->graph;
    TRY(shim_request_open(graph->program, &sequence->request, error));
    if (graph->paged && shim_state_count(sequence->request) > 0)
        return FAIL(error, HEARTH_UNSUPPORTED, "this model has state that paged attention does not cover");
    return graph->paged ? make_planes(sequence, error) : HEARTH_OK;
}

hearth_status sequence_open(hearth_engine_model *model, hearth_engine_sequence **sequence, hearth_error *error) {
    hearth_engine_sequence *opened = xcalloc(1, sizeof *opened);
    opened->model = model;
    hearth_status status = start(opened, error);
    if (status == HEARTH_OK)
        *sequence = opened;
    else
        sequence_close(opened);
    return status;
}

void sequence_close(hearth_engine_sequence *sequence) {
    shim_request_close(sequence->request);
    free_planes(sequence);
    free(sequence);
}

size_t sequence_length(const hearth_engine_sequence *sequence) { return sequence->length; }

static void keep(hearth_engine_sequence *sequence, size_t length) {
    sequence->length = sequence->model->rewinds ? length : 0;
    sequence->host_first = MIN(sequence->host_first, sequence->length);
    sequence->is_stale = !sequence->model->graph.paged;
}

hearth_status sequence_truncate(hearth_engine_sequence *sequence, size_t length, hearth_error *error) {
    (void)error;
    if (length < sequence->length)
        keep(sequence, length);
    return HEARTH_OK;
}

hearth_status sequence_eval(hearth_engine_sequence *sequence, const hearth_eval *eval, hearth_error *error) {
    const decoder *graph = &sequence->model->graph;
    /* After InferRequest::cancel the compiled model gives wrong logits, so a batch that has begun runs to its end. */
    if (eval->cancelled && eval->cancelled(eval->context))
        return FAIL(error, HEARTH_CANCELLED, "cancelled");
    if (sequence->is_stale)
        TRY(state_push(sequence, error));
    if (!graph->paged) {
        sequence->is_stale = false;
        free_planes(sequence);
    }
    TRY(decoder_step(graph, sequence->request, sequence->length, eval, error));
    sequence->length += eval->count;
    sequence->host_first = graph->paged ? 0 : sequence->length;
    return HEARTH_OK;
}

/* A span is the planes of its tokens, one after the other. */
static void copy_span(hearth_engine_sequence *sequence, size_t from, size_t count, char *span, bool outwards) {
    for (size_t i = 0; i < sequence->model->graph.caches.count; i++) {
        const plane *held = &sequence->planes[i];
        plane part = {span, held->heads, count, held->row_size};
        if (outwards)
            plane_copy(&part, 0, held, from, count);
        else
            plane_copy(held, from, &part, 0, count);
        span += count * plane_token_size(held);
    }
}

hearth_status sequence_save(hearth_engine_sequence *sequence, size_t from, size_t to, void **data, size_t *size,
                            hearth_error *error) {
    TRY(make_planes(sequence, error));
    TRY(state_pull(sequence, from, error));
    *size = (to - from) * decoder_token_size(&sequence->model->graph);
    if (!(*data = malloc(MAX(*size, 1))))
        return FAIL_COUNTS(error, HEARTH_NO_MEMORY, *size, 0, "no memory for a copy of %s of KV cache",
                           size_text(*size).text);
    copy_span(sequence, from, to - from, *data, true);
    return HEARTH_OK;
}

hearth_status sequence_load(hearth_engine_sequence *sequence, size_t from, size_t to, const void *data, size_t size,
                            hearth_error *error) {
    bool fits = from <= sequence->length && from <= to && to <= sequence->model->context &&
                size == (to - from) * decoder_token_size(&sequence->model->graph);
    hearth_status status = fits ? make_planes(sequence, error)
                                : FAIL(error, HEARTH_CORRUPT, "the saved KV cache does not fit this model and context");
    keep(sequence, status == HEARTH_OK ? from : 0);
    TRY(status);
    copy_span(sequence, from, to - from, (char *)data, false);
    sequence->length = to;
    return HEARTH_OK;
}

void sequence_memory(const hearth_engine_sequence *sequence, hearth_memory *memory) {
    memory->kv_bytes = (int64_t)(sequence->length * sequence->model->files.facts.kv_bytes_per_token);
}
