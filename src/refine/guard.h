/* Decides whether a model's version of a segment may replace it. It is a floor, and no measure of quality. */
#pragma once

#include "base/memory.h"

typedef enum rejection {
    REJECTED_NOT,
    REJECTED_EXPLAINS,
    REJECTED_FORMAT,
    REJECTED_NEIGHBOUR,
    REJECTED_LENGTH,
    REJECTED_NUMBER,
    REJECTED_NEGATION,
    REJECTED_DISTANCE,
    REJECTED_NAME,
    REJECTED_TOO_LONG, /* never sent to the model */
    REJECTION_KINDS
} rejection;

/* All are spoken words, without markup. */
typedef struct guard_case {
    const char *original, *proposed;
    const char *before, *after; /* the neighbours; "" for none */
    const char *glossary;       /* its terms, with spaces between; "" for none */
} guard_case;

rejection guard_check(const guard_case *given);
const char *rejection_name(rejection reason);
