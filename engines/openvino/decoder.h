/* A compiled model's inputs, and one step through it. */
#pragma once

#include "base/memory.h"
#include "planes.h"

typedef struct decoder_input {
    size_t index;
    int role;
    shim_tensor port;
} decoder_input;

/* One layer's keys or values: an input of a paged model, or a state of a stateful one. */
typedef struct decoder_cache {
    size_t index, token_axis;
    shim_tensor port;
} decoder_cache;

typedef struct decoder {
    shim_program *program;
    bool paged;
    LIST(decoder_input) inputs;
    LIST(decoder_cache) caches; /* empty if some state does not grow by the token, or was not looked at */
    size_t vocab_size;
} decoder;

/* Learns the inputs of graph->program, and refuses any that a text decoder does not have. */
hearth_status decoder_describe(decoder *graph, hearth_error *error);
void decoder_close(decoder *graph);
/* Evaluates the tokens after `past` others. */
hearth_status decoder_step(const decoder *graph, shim_request *request, size_t past, const hearth_eval *eval,
                           hearth_error *error);
/* How many bytes of all caches together one token takes. */
size_t decoder_token_size(const decoder *graph);
