/* What `hearth refine --reference` measured, and the route that follows from it. A measurement is a JSON object
 * (docs/refine.md), kept as user data in data/measurements/refine/. One of a model whose files have changed decides
 * nothing. */
#pragma once

#include "models/models.h"

/* A measurement's "model": the artifact's id, source, revision, licence, size and time. */
NEVER_NULL json_t *evidence_model(const model_artifact *artifact);
/* Replaces the one of the same model, trial and device. One of a later version is refused and left alone. */
hearth_status evidence_save(const json_t *target, const json_t *measurement, hearth_error *error);

/* A sentence if the measurement shows that its model makes transcripts worse, else NULL. The caller frees it. */
char *evidence_harm(const json_t *measurement);
/* Why `candidate` must not replace `usual`, which was measured on the same trial; NULL if it should. */
const char *evidence_objection(const json_t *usual, const json_t *candidate);

/* For a target whose "workload" is "refine" and that names no model: a copy that names a model which is proven better
 * than `usual`. Else NULL. Appends sentences to `reasons`. */
json_t *evidence_better_target(const json_t *target, const model_artifact *usual, json_t *reasons);
/* evidence_harm of that artifact's latest measurement. */
char *evidence_warning(const json_t *target, const char *artifact_id);
