/* What a finished refinement did and, against a reference, how well. docs/refine.md lists the keys. */
#pragma once

#include "refine/refine.h"

/* The spoken words of the reference's segments, which must pair with the work's. Free them even after a failure. */
hearth_status refine_reference_read(const char *path, const refinement *work, string_list *reference,
                                    hearth_error *error);

NEVER_NULL json_t *refine_summary(const refinement *work);
/* The summary's counts, with error rates, speed, memory and the exact model: a measurement of silicon/evidence.h. */
NEVER_NULL json_t *refine_measurement(const refinement *work, const refine_options *options,
                                      const string_list *reference);
