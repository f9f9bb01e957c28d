/* One infer request a sequence, and its KV cache as planes in host memory.
 *
 * Paged: the planes are the cache, so a rewind only changes the length.
 * Stateful: the cache is on the device, and any change to it copies all of it. So rewinds and loads are gathered in
 * the planes and carried out once, before the next evaluation. Then the planes are given back. */
#pragma once

#include "model.h"

struct hearth_engine_sequence {
    const hearth_engine_model *model;
    shim_request *request;
    size_t length;
    void *memory;
    plane *planes;     /* one for each of the decoder's caches; NULL until needed */
    size_t host_first; /* the planes hold the tokens from here on, and the device's state those before */
    bool is_stale;     /* the device's state is not exactly the sequence */
};

hearth_status sequence_open(hearth_engine_model *model, hearth_engine_sequence **sequence, hearth_error *error);
void sequence_close(hearth_engine_sequence *sequence);
hearth_status sequence_eval(hearth_engine_sequence *sequence, const hearth_eval *eval, hearth_error *error);
size_t sequence_length(const hearth_engine_sequence *sequence);
hearth_status sequence_truncate(hearth_engine_sequence *sequence, size_t length, hearth_error *error);
hearth_status sequence_save(hearth_engine_sequence *sequence, size_t from, size_t to, void **data, size_t *size,
                            hearth_error *error);
hearth_status sequence_load(hearth_engine_sequence *sequence, size_t from, size_t to, const void *data, size_t size,
                            hearth_error *error);
void sequence_memory(const hearth_engine_sequence *sequence, hearth_memory *memory);

/* Fills graph->caches from a stateful model, if each of its states grows by the token. */
hearth_status state_find_caches(decoder *graph, hearth_error *error);
/* Copies the device's tokens from `first` on into the planes. */
hearth_status state_pull(hearth_engine_sequence *sequence, size_t first, hearth_error *error);
/* Makes the device's state exactly the sequence. */
hearth_status state_push(hearth_engine_sequence *sequence, hearth_error *error);
