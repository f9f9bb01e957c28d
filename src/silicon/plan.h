/* The one planner: picks the engine, device, model and context for a target. It loads engine modules. */
#pragma once

#include "base/json.h"
#include "hearth_engine.h"
#include "models/models.h"

/* Owns all that it points to. */
typedef struct model_plan {
    model_artifact artifact;      /* hearth_model_open takes its path */
    hearth_model_options options; /* with every default filled in */
    hearth_model_facts facts;
    uint64_t bytes; /* the memory that the loaded model and one session are expected to take */
    json_t *shown;  /* the strings of `options`, and the rest of plan_json */
} model_plan;

/* `target` may have model, profile, device, ctx, threads and kv_type. Nothing is loaded or measured. */
hearth_status plan_make(const json_t *target, model_plan *plan, hearth_error *error);
/* {"model", "artifact", "path", "runtime", "format", "weights", "device", "context", "threads", "kv_type",
 * "memory_bytes", "profile", "reasons"}. With `opened`, the device is the one that the engine took, and "provider",
 * "grid" and "limitations" are added. */
json_t *plan_json(const model_plan *plan, const hearth_model *opened);
void plan_free(model_plan *plan);
