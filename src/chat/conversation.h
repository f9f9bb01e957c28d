/* A request's messages and tools, shielded, and reshaped into what one template can take. */
#pragma once

#include "chat/format.h"
#include "chat/reply.h"

typedef enum conversation_end {
    END_OPEN_TURN,  /* the assistant speaks next */
    END_AFTER_TEXT, /* the output is cut after the last message's text */
} conversation_end;

typedef struct text_place {
    size_t offset, number;
} text_place;

typedef struct turn {
    const char *role;
    buffer text;
    LIST(text_place) places; /* part n starts at place 2n and ends at 2n + 1 */
    json_t *fields;          /* all but the role and the content */
} turn;

typedef struct conversation {
    const chat_format *format;
    const json_t *request;
    conversation_end end;
    LIST(turn) turns;
    json_t *tools;
} conversation;

/* Also lists the parts in `prompt`, without their ranges. */
conversation conversation_make(const chat_format *format, const json_t *request, conversation_end end,
                               chat_prompt *prompt);
json_t *conversation_variables(const conversation *talk, bool with_places);
void conversation_free(conversation *talk);
