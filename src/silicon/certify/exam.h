/* The measuring process. A step finds or makes the state that it needs, so that any step can be the first after a
 * crash. One that fails, or finds a difference, leaves no session for the next to inherit. */
#pragma once

#include "base/hash.h"
#include "silicon/certify/document.h"
#include "silicon/certify/findings.h"
#include "silicon/certify/sensors.h"
#include "silicon/plan.h"

enum { COMPARED_TOKENS = 8, DECODED_TOKENS = 32, SHORT_PROMPT = 96, SUFFIX_TOKENS = 128 };

typedef struct exam {
    const json_t *request;
    json_t *report, *profile;
    json_t *entry; /* of the context that the step works at */
    json_t *tasks; /* tasks.json */
    const char *system_root, *scratch_file;
    model_plan plan;
    hearth_model *model;
    hearth_session *session;
    document text;
    sensors sensors;
    /* For the estimate, in prompt tokens at depth 0. */
    double work_done, work_total, step_work, step_tokens, tokens_done, prompt_tokens_seen;
    double began_ms, sampled_ms;
} exam;

/* Fills `found` in. */
typedef hearth_status exam_step(exam *run, json_t *found, hearth_error *error);
exam_step measure_basics, measure_cold, measure_snapshot, measure_rewind, measure_append, measure_curve;
exam_step provoke_over_context, provoke_cancel_prefill, provoke_cancel_decode, provoke_profile_mismatch;
exam_step grade_tasks, grade_tool_calls;

/* Greedy output, and every row of logits that led to it. */
typedef struct trace {
    digest tokens, logits;
} trace;

/* exam.c */
hearth_status exam_skip(json_t *found, const char *reason);
/* Leaves an empty session, and no checkpoints. */
hearth_status exam_restart(exam *run, hearth_error *error);
void exam_drop_session(exam *run);
/* Makes the session hold the first `count` tokens, with the document's marks. `cold` reuses nothing. */
hearth_status exam_prompt(exam *run, const hearth_token *tokens, size_t count, bool cold, hearth_error *error);
/* Generates `count` tokens, adding to `seen`. */
hearth_status exam_trace(hearth_session *session, size_t count, trace *seen, hearth_error *error);
hearth_status exam_data(const char *name, json_t **data, hearth_error *error);

/* load.c */
/* Plans the model, and starts the report unless an earlier process has. */
hearth_status exam_plan(exam *run, hearth_error *error);
/* Gives up the largest context if the model did not load with it. False when there is none left to try. */
bool exam_can_load(exam *run);
exam_step load_model, unload_model;

/* parent.c: lines for the parent. */
void parent_connect(void);
void parent_disconnect(void);
/* Takes over the message. */
void parent_tell(json_t *message);
/* Counts work, as so many prompt tokens, and tells the parent. */
void exam_advance(exam *run, double tokens);

/* answers.c */
/* Code is compared word by word and sign by sign, so spacing and the kind of quotes do not matter. */
bool answer_contains(const char *answer, const char *phrase);
/* `tasks` is all of tasks.json. */
bool task_is_solved(const json_t *tasks, const json_t *task, const char *answer);
/* `result` is reply_run's. */
bool tool_case_is_met(const json_t *wanted, const json_t *result);
