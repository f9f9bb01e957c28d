/* How `refine` shows a summary and a measurement of refine/report.h. */
#pragma once

#include "cli/command.h"

/* On stderr. */
void refine_show_summary(const json_t *summary);
/* On stdout. */
void refine_show_measurement(const json_t *measurement);
