/* Picks a token from logits. The choice depends only on the logits, the settings and the tokens so far. */
#pragma once

#include "base/memory.h"

typedef struct candidate {
    float weight;
    hearth_token token;
} candidate;

typedef struct sampler {
    hearth_sampling settings;
    size_t vocab_size;
    /* Scratch, made on first use. */
    float *adjusted;
    candidate *candidates;
} sampler;

typedef struct sampled_history {
    const hearth_token *tokens;
    size_t count;
    size_t prompt_length; /* the rest is the output */
} sampled_history;

hearth_status sampler_init(sampler *chooser, const hearth_sampling *settings, size_t vocab_size, hearth_error *error);
void sampler_free(sampler *chooser);
/* `allowed`, if not NULL, has a bit for each token. HEARTH_NO_TOKEN when no allowed token has a usable logit. */
hearth_token sampler_pick(sampler *chooser, const float *logits, const sampled_history *history,
                          const uint32_t *allowed);

/* The log probability of `chosen`, and in `top` the `top_count` likeliest tokens. */
float logprobs_of(const float *logits, size_t vocab_size, hearth_token chosen, hearth_logprob *top, size_t top_count);
