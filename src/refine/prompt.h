/* The request for one segment: a start that is the same for all, with the instruction, the glossary and examples, and
 * then the segment. */
#pragma once

#include "base/hash.h"
#include "base/json.h"

#define GLOSSARY_MAX_BYTES (4 * KIB)

typedef struct refine_prompt {
    char *instruction;
    buffer examples;
    json_t *spare_examples;
    digest wording; /* as it was loaded */
    char *terms;    /* the glossary's, with commas between; "" for none */
} refine_prompt;

/* `glossary` is a file with a term on each line, or NULL. Free the prompt even after a failure. */
hearth_status refine_prompt_load(const char *glossary, refine_prompt *prompt, hearth_error *error);
/* Adds one of the spare examples; false if none is left. */
bool refine_prompt_lengthen(refine_prompt *prompt);
/* A request of chat/reply.h. */
NEVER_NULL json_t *refine_prompt_request(const refine_prompt *prompt, const char *spoken);
void refine_prompt_free(refine_prompt *prompt);
