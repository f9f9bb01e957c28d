/* A question's way to the node and back: the request, progress, the streamed answer and its summary. */
#pragma once

#include "cli/command.h"

/* The workspace of the current folder. */
hearth_status current_root(char **root, hearth_error *error);
/* A request of workspace/ask.h with the call's shared options. Its question is the call's arguments, if any. */
hearth_status question_request(const cli_call *call, const char *op, json_t **request, hearth_error *error);

typedef enum answer_display {
    ANSWER_STREAMED, /* to stdout */
    ANSWER_ASIDE,    /* to stderr, for an answer that is only a step to the result */
    ANSWER_COUNTED,  /* only its size, in the progress line */
} answer_display;

/* Runs the request with progress on stderr. `received`, if not NULL, gets the text
 * that came, even after a failure. */
hearth_status answer_get(const json_t *request, answer_display display, buffer *received, json_t **result,
                         hearth_error *error);
/* On stderr: what was cached and evaluated, how long it took, and whether the answer was cut short. */
void answer_summarise(const json_t *result);
/* Such as "smollm2 on cpu". */
NEVER_NULL char *plan_summary(const json_t *plan);
