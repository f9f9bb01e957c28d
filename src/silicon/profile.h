/* A profile is one model on one engine and device, with what was measured and certified for it. It is a JSON object
 * (docs/silicon.md), kept as user data in data/profiles/ID.json. Whoever measures sets these keys:
 *
 *   certification          null, or {"tiers": {"A0": "passed", "failed" or "not_run", ...}, "tool_calls": bool, ...}
 *   max_tested_context, max_tested_hot_prefix, max_tested_suffix          null until measured
 *   supports_append, supports_rewind, supports_snapshot                   start as the model's capabilities
 *   warnings               an array of sentences
 *   measured, threads, grid                                               the planner's
 *
 * A failed A2 turns reuse off, and "tool_calls" lets the model read and search. A stale profile decides nothing. */
#pragma once

#include "silicon/plan.h"

/* The profile of a model that was opened from this plan: the stored one if it is not stale, else a new, uncertified
 * one. Its "id" is a report's "profile_id". It asks the engine, so call it in the process that opened the model. */
hearth_status profile_of(const model_plan *plan, const hearth_model *opened, json_t **profile, hearth_error *error);
/* Stores it under its "id". It loads no engine. */
hearth_status profile_save(const json_t *profile, hearth_error *error);

/* A stored profile, or else a shipped starting profile. One of a later version is refused. */
hearth_status profile_load(const char *id, json_t **profile, hearth_error *error);
/* Arrays. Stored profiles that cannot be read are left out. */
NEVER_NULL json_t *profiles_stored(void);
hearth_status profiles_starting(json_t **profiles, hearth_error *error);

/* A sentence saying what has changed since a stored profile was made, or NULL. The caller frees it.
 * `runtime` is what its engine's `describe` gives now. */
char *profile_staleness(const json_t *profile, const json_t *runtime);
bool profile_failed(const json_t *profile, const char *tier);
