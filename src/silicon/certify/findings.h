/* A report while it is being measured. Each step leaves one object, under its key, in the report or in an entry of
 * "contexts". One that failed or crashed leaves {"error"}, and one that could not be tried {"skipped"}. */
#pragma once

#include "base/json.h"

/* Starts each line that the measuring process writes for its parent; drivers write to standard output too. */
#define EXAM_MARK "hearth-exam "

/* The entry for that context; for 0, the report itself. */
json_t *findings_at(const json_t *report, int64_t context);
/* Whether the step ran to its end. */
bool finding_exists(const json_t *finding);
/* Whether it also gave cold's tokens and logits. */
bool finding_is_exact(const json_t *finding);
/* The entry of the largest context that was prefilled and decoded, or NULL. */
json_t *findings_deepest(const json_t *report);
/* Whether a changed suffix left most of the prompt in place there, exactly. */
bool findings_stay_hot(const json_t *entry);

/* Turns the findings into the published report. */
void report_finish(json_t *report);
/* Adds "tiers", to the report and to each context, and "unmet_requirements". */
void report_award_tiers(json_t *report);
