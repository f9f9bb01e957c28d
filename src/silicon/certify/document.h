/* The prompt that all measurements at one context share: a small project, with the tasks' files spread among
 * generated ones, and a question after it. */
#pragma once

#include "chat/reply.h"

/* What the prompt leaves of its context, for questions and answers. */
enum { DOCUMENT_ROOM = 256 };
/* Of all state that measuring caches. */
#define DOCUMENT_OWNER "hearth silicon"

typedef struct document {
    uint32_t context;
    buffer files;
    bool holds_tasks; /* a small context has no room for their files */
    chat_prompt prompt;
} document;

/* `sources` is an array of {"path", "text"}. Documents of different contexts differ from their first line. */
hearth_status document_make(hearth_model *model, const json_t *sources, uint32_t context, document *made,
                            hearth_error *error);
/* For reply_run. */
json_t *document_request(hearth_model *model, const document *text, const char *question);
void document_free(document *text);
