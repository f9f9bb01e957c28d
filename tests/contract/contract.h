/* One suite for every engine: contract MODEL_PATH STEPS SEED [DEVICE [KV_TYPE [ENGINE_OPTIONS]]]. */
#pragma once

#include "support/sessions.h"

typedef struct subject {
    const char *path;
    hearth_model_options options;
    size_t steps;
    uint64_t seed;
    hearth_model *model;
    hearth_session *cold;
    size_t grid;
} subject;

extern subject tested;

void warm_equals_cold_over_random_operations(void **unused);
void answers_change_without_the_grid(void **unused);
