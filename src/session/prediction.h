/* Keeps the output's place in a text that the caller expects it to resemble. Unlike a lookup, it needs no run of equal
 * tokens first, and goes straight on after a capital, a comma or another word. */
#pragma once

#include "session/draft.h"

/* Start it zeroed, with `tokens` set. */
typedef struct prediction {
    hearth_tokens tokens;
    size_t next;
    uint32_t guesses, right;
} prediction;

/* Call it after each token of output. */
void prediction_follow(prediction *expected, const hearth_model *model, hearth_token token);
/* As drafter_propose, whose costs it uses. */
size_t prediction_propose(const prediction *expected, const drafter *drafts, hearth_token *draft, size_t most);
