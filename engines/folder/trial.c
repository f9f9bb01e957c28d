#include "folder/trial.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

#define FIRST_PART 15

typedef struct trial {
    const hearth_engine *engine;
    hearth_engine_sequence *sequence;
    size_t vocab_size;
    hearth_token tokens[TRIAL_TOKENS];
    float *whole, *appended, *rewound;
} trial;

static hearth_status evaluate(trial *run, size_t from, size_t to, float *logits, hearth_error *error) {
    hearth_eval eval = {.tokens = run->tokens + from, .count = to - from, .rows = logits ? 1 : 0, .logits = logits};
    return run->engine->eval(run->sequence, &eval, error);
}

/* Rounding leaves two rows of logits almost parallel, and a lost prefix does not. NaN is never close. */
static bool are_close(const float *a, const float *b, size_t count) {
    double sum_a = 0, sum_b = 0, aa = 0, bb = 0, ab = 0;
    for (size_t i = 0; i < count; i++) {
        sum_a += a[i], sum_b += b[i];
        aa += (double)a[i] * a[i], bb += (double)b[i] * b[i], ab += (double)a[i] * b[i];
    }
    double n = (double)count;
    return (ab - sum_a * sum_b / n) / sqrt((aa - sum_a * sum_a / n) * (bb - sum_b * sum_b / n)) > 0.98;
}

static bool appends(trial *run) {
    hearth_error ignored;
    return run->engine->truncate(run->sequence, 0, &ignored) == HEARTH_OK &&
           evaluate(run, 0, FIRST_PART, NULL, &ignored) == HEARTH_OK &&
           evaluate(run, FIRST_PART, TRIAL_TOKENS, run->appended, &ignored) == HEARTH_OK &&
           are_close(run->whole, run->appended, run->vocab_size);
}

static bool rewinds(trial *run) {
    hearth_error ignored;
    return run->engine->truncate(run->sequence, FIRST_PART, &ignored) == HEARTH_OK &&
           run->engine->length(run->sequence) == FIRST_PART &&
           evaluate(run, FIRST_PART, TRIAL_TOKENS, run->rewound, &ignored) == HEARTH_OK;
}

static bool came_back_exact(const trial *run) {
    return memcmp((const char *)run->appended, (const char *)run->rewound, run->vocab_size * sizeof(float)) == 0;
}

hearth_status trial_run(const hearth_engine *engine, hearth_engine_model *model, uint32_t vocab_size,
                        trial_result *result, hearth_error *error) {
    trial run = {.engine = engine, .vocab_size = vocab_size};
    TRY(engine->sequence_open(model, &run.sequence, error));
    for (size_t i = 0; i < TRIAL_TOKENS; i++)
        run.tokens[i] = (hearth_token)((300 + 37 * (i % 7)) % vocab_size);
    run.whole = xcalloc(3 * run.vocab_size, sizeof(float));
    run.appended = run.whole + vocab_size;
    run.rewound = run.appended + vocab_size;

    hearth_status status = evaluate(&run, 0, TRIAL_TOKENS, run.whole, error);
    result->appends = status == HEARTH_OK && appends(&run);
    result->rewinds = result->appends && rewinds(&run) && came_back_exact(&run);
    free(run.whole);
    engine->sequence_close(run.sequence);
    return status;
}
