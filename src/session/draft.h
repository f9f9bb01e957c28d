/* Guesses the next tokens from where the last few stood before. A draft is a function of the tokens and of
 * `free_rows` alone, so that the batches, and with them the output, are the same on every run. */
#pragma once

#include "base/memory.h"

enum { DRAFT_CLASSES = 8 };

/* Start it zeroed, with `free_rows` set. */
typedef struct drafter {
    uint32_t free_rows;
    uint32_t *latest;        /* by hash of a pair of tokens: the position after its last occurrence */
    LIST(uint32_t) previous; /* by position: the occurrence before */
    size_t source, matched;  /* the last `matched` tokens also stand before `source`; 0 for no guess */
    /* By the class of `matched`: how many guesses were made in this output, drafted or not, and how many were right. */
    uint32_t guesses[DRAFT_CLASSES], right[DRAFT_CLASSES];
} drafter;

/* Call it with the prompt, then after each token of output. */
void drafter_follow(drafter *drafts, const hearth_token *tokens, size_t count);
/* Writes up to `most` tokens: as many as are expected to save the most time. */
size_t drafter_propose(const drafter *drafts, const hearth_token *tokens, size_t count, hearth_token *draft,
                       size_t most);
/* How many to draft of `most` guesses that each have this chance of being right. */
size_t drafter_best_length(const drafter *drafts, float chance, size_t most);
void drafter_free(drafter *drafts);
