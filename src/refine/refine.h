/* Refines a transcript through the node, segment by segment. docs/refine.md is the guide. */
#pragma once

#include "refine/guard.h"
#include "refine/journal.h"
#include "refine/prompt.h"
#include "refine/transcript.h"

/* A longer segment is kept as it is. */
#define SEGMENT_MAX_BYTES 2000

typedef enum outcome { OUTCOME_UNCHANGED, OUTCOME_CHANGED, OUTCOME_REJECTED } outcome;

typedef struct refined_segment {
    char *spoken;   /* the original words */
    char *proposed; /* the model's; NULL if it was not asked */
    outcome outcome;
    rejection reason;
} refined_segment;

/* Sums over the model's answers, with those of the runs that this one resumed. */
typedef struct refine_usage {
    double answers, wall_ms, ttft_ms, decode_ms;
    double cached_tokens, evaluated_tokens, completion_tokens, drafted_tokens, accepted_tokens;
} refine_usage;

typedef struct refinement {
    transcript source;
    refine_prompt prompt;
    refined_segment *segments; /* one for each of the source's */
    char **texts;              /* for transcript_write */
    bool marks_sentences;
    size_t done, resumed;
    json_t *target;    /* with the model that the planner chose */
    short_text owner;  /* of the segments' cached state */
    json_t *described; /* the node's `describe`; NULL until the model is loaded */
    refine_usage usage;
    refine_journal journal;
} refinement;

/* Called after each segment and about every 100 ms. Returning false stops the run, with HEARTH_CANCELLED. */
typedef bool (*refine_progress_fn)(const refinement *work, void *context);

typedef struct refine_options {
    const json_t *target, *generation; /* as in node/client.h and chat/reply.h */
    refine_progress_fn progress;
    void *context;
} refine_options;

/* `glossary` may be NULL. Close the work even after a failure. */
hearth_status refine_open(const char *path, const char *glossary, refinement *work, hearth_error *error);
/* The request for a segment, or NULL for one that the model is not asked about. */
json_t *refine_request(const refinement *work, size_t index);
/* Has the planner pick a route, loads its model and evaluates the instruction. */
hearth_status refine_load(refinement *work, const refine_options *options, hearth_error *error);
hearth_status refine_run(refinement *work, const refine_options *options, hearth_error *error);
/* Until the result is `delivered`, the answers stay on disk for another run. */
void refine_close(refinement *work, bool delivered);

/* A segment's words in the result. */
static inline const char *refined_words(const refined_segment *segment) {
    return segment->outcome == OUTCOME_CHANGED ? segment->proposed : segment->spoken;
}
