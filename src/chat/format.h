/* A model's chat template, and what trial conversations showed that it can do. */
#pragma once

#include "chat/glue.h"
#include "chat/protocol.h"
#include "chat/shield.h"

typedef struct chat_format {
    hearth_model *model;
    glue_template *compiled;
    shield guard;
    const call_protocol *protocol;
    reasoning_tags reasoning;
    bool takes_first_system, takes_later_system; /* and writes it where it stands */
    bool must_alternate;
} chat_format;

/* The model keeps it. */
hearth_status chat_format_of(hearth_model *model, const chat_format **format, hearth_error *error);

/* The variables that transformers passes. Takes over `messages` and `tools`, which may be NULL. */
json_t *chat_format_variables(const chat_format *format, json_t *messages, json_t *tools, bool opens_turn);
/* The token that is spelled so, if it is markup. */
hearth_token markup_token(const hearth_model *model, const char *spelling);
/* Whether the template had to be stopped. It then takes no conversation, and only a new process gets its memory back.
 */
bool chat_format_is_spent(hearth_model *model);
