/* Holds the output to a request's rules, through llguidance. */
#pragma once

#include "chat/request.h"

/* Gives NULL where the rules leave the output free. HEARTH_INVALID for a schema that cannot be enforced. */
hearth_status constraint_open(hearth_model *model, const output_rules *rules, hearth_constraint **constraint,
                              hearth_error *error);
/* Why a generation under it failed, or NULL if it was not the cause. */
const char *constraint_failure(const hearth_constraint *constraint);
void constraint_close(hearth_constraint *constraint);
