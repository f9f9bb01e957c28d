/* What OpenAI's chat completions and completions share. */
#pragma once

#include "api/fields.h"
#include "api/routes.h"

hearth_status openai_take_common(exchange *call);
/* An answer or a chunk with one choice, which it takes over, or with none for NULL. With a result, the choice
 * gains its finish reason. */
json_t *openai_envelope(const exchange *call, const char *object, json_t *choice, const json_t *result);
json_t *openai_with_usage(json_t *envelope, const json_t *result);

void openai_keep_alive(exchange *call);
/* Writes the last choice, the usage if it was asked for, and the end mark. */
void openai_close(exchange *call, const char *object, json_t *choice, const json_t *result);
void openai_fail(exchange *call);
