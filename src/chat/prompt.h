/* Requests to tokens. reply.h has the calls for other layers. */
#pragma once

#include "chat/format.h"
#include "chat/reply.h"

/* Checks the request, and finds the model's format if the request has messages; else that is NULL. */
hearth_status prompt_prepare(hearth_model *model, const json_t *request, const chat_format **format,
                             hearth_error *error);
hearth_status prompt_make(hearth_model *model, const chat_format *format, const json_t *request, chat_prompt *prompt,
                          reasoning_state *reasoning, hearth_error *error);
