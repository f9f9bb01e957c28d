/* A short run on a device, to learn what it really does before a user's prompt depends on it. */
#pragma once

#include "base/error.h"
#include "hearth_engine.h"

#define TRIAL_TOKENS 24

typedef struct trial_result {
    bool appends;       /* two batches give about the logits of one */
    bool rewinds;       /* a truncation kept what was asked */
    bool rewinds_exact; /* and the logits after it were the same, bit for bit */
    bool restores_exact; /* as they were after a save and a load into another sequence */
} trial_result;

/* Fails only if the device cannot evaluate one batch. The model's context must hold TRIAL_TOKENS. */
hearth_status trial_run(const hearth_engine *engine, hearth_engine_model *model, uint32_t vocab_size,
                        trial_result *result, hearth_error *error);
