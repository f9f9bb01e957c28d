/* Checks a request, and reads what it asks of the generation. reply.h describes the keys. */
#pragma once

#include "base/json.h"
#include "chat/format.h"

/* NULL for an absent key, and for null. */
json_t *request_get(const json_t *object, const char *key);
/* The rest of this layer takes a request that has passed. */
hearth_status request_check(const json_t *request, hearth_error *error);

/* A message's content as parts, whichever way it was written. */
size_t message_part_count(const json_t *message);
const json_t *message_part_text(const json_t *message, size_t index);
hearth_meaning message_part_meaning(const json_t *message, size_t index);
bool message_is_system(const json_t *message);
/* An object, or NULL where the arguments are none. */
json_t *call_arguments(const json_t *call);

/* The tools' functions, sorted by name. They point into the request. */
json_t *request_functions(const json_t *request);
/* NULL if none has that name. */
const json_t *function_named(const json_t *functions, const char *name, size_t size);

/* What the output may be. */
typedef struct output_rules {
    json_t *functions; /* those that may be called; maybe none */
    json_t *schema;    /* an answer in text follows one of these two, unless both are NULL */
    const char *grammar;
    bool must_call, one_call;
    const call_protocol *protocol; /* NULL for a prompt without messages */
    reasoning_tags tags;
    reasoning_state reasoning;
} output_rules;

/* `chat` is NULL for a request without messages. Making the prompt settles `reasoning`. */
output_rules request_rules(const json_t *request, const chat_format *chat);
static inline bool rules_shape_answer(const output_rules *rules) { return rules->schema || rules->grammar; }
void output_rules_free(output_rules *rules);

typedef struct generation {
    hearth_generate_options options;
    LIST(const char *) stops;
    LIST(hearth_logit_bias) biases;
} generation;

/* `banned` is a token that must not be output, or HEARTH_NO_TOKEN. Free it after a failure too. */
hearth_status request_generation(const json_t *request, const hearth_model *model, hearth_token banned, generation *out,
                                 hearth_error *error);
void generation_free(generation *out);
