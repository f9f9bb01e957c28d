/* A request's way to the node and back: progress, the streamed answer and its summary. */
#pragma once

#include "cli/command.h"

typedef enum answer_display {
    ANSWER_STREAMED, /* to stdout */
    ANSWER_ASIDE,    /* to stderr, for an answer that is only a step to the result */
    ANSWER_COUNTED,  /* only its size, in the progress line */
} answer_display;

typedef struct answer_options {
    answer_display display;
    buffer *received;                        /* optional: gets the text that came, even after a failure */
    bool (*repeats)(const buffer *received); /* optional: a quicker way to tell that the model is in a loop */
} answer_options;

/* Runs the request, with progress on stderr. An answer that goes round in a loop is stopped, unless the request limits
 * its tokens: the result then has only "text", "turn" and the "finish" "repetition". */
hearth_status answer_get(const json_t *request, answer_options options, json_t **result, hearth_error *error);
/* A "turn" for an answer that did not come to its end. */
json_t *unfinished_turn(const json_t *request, const buffer *received);
/* On stderr: what was cached and evaluated, how long it took, and whether the answer was cut short. */
void answer_summarise(const json_t *result);
/* Such as "smollm2 on cpu". */
NEVER_NULL char *plan_summary(const json_t *plan);
/* The progress line for an index_progress_fn's counts. */
NEVER_NULL char *indexing_text(const char *root, size_t done, size_t total);
