/* A short run on a device, to learn what it really does before a user's prompt depends on it. */
#pragma once

#include "base/error.h"
#include "hearth_engine.h"

#define TRIAL_TOKENS 24

typedef struct trial_result {
    bool appends; /* two batches give about the logits of one */
    bool rewinds; /* after a truncation the logits are the same again, bit for bit */
} trial_result;

/* Fails only if the device cannot evaluate one batch. The model's context must hold TRIAL_TOKENS. */
hearth_status trial_run(const hearth_engine *engine, hearth_engine_model *model, uint32_t vocab_size,
                        trial_result *result, hearth_error *error);
