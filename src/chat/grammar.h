/* Writes what the output may be as a grammar, in llguidance's dialect of Lark. */
#pragma once

#include "chat/request.h"

/* How far a function's schema is enforced. */
typedef enum schema_rigour {
    SCHEMA_CLOSED,   /* in full, and with no arguments but those that it lists */
    SCHEMA_AS_GIVEN, /* for one that cannot be closed */
    SCHEMA_IGNORED,  /* any object: for one that llguidance cannot compile, unless the function is strict */
} schema_rigour;

/* `rigours` has one for each function. */
char *grammar_write(const output_rules *rules, const schema_rigour *rigours);
