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
    char *kv_type;  /* as it is asked of the engine; `facts` has what comes of that */
    json_t *shown;  /* the other strings of `options`, and the rest of plan_json */
} model_plan;

/* `target` may have model, profile, device, ctx, threads, grid and kv_type; what it has is never overruled. The rest
 * comes from the profile, else from the fastest measured route unless it has "unmeasured": true, else from defaults.
 * With "workload": "refine" and no model, evidence.h may choose another. Nothing is loaded or measured. */
hearth_status plan_make(const json_t *target, model_plan *plan, hearth_error *error);
/* {"model", "artifact", "path", "runtime", "format", "weights", "device", "context", "threads", "kv_type",
 * "memory_bytes", "profile", "reasons"}. With `opened`, the device is the one that the engine took, and "provider",
 * "grid", "limitations" and what its profile is certified for, "reuse" and "tool_calls", are added. */
json_t *plan_json(const model_plan *plan, const hearth_model *opened);
/* Makes a request follow the "reuse" and "tool_calls" of an opened model's plan_json. */
void plan_apply(const json_t *shown, json_t *request);
/* Changes whenever a profile does. */
int64_t plan_profiles_stamp(void);
void plan_free(model_plan *plan);
