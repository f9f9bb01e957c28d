/* One request's prompt, from the workspace to tokens.
 *
 * The system message is the stable prefix: system, AGENTS.md, map, pins. It depends on the baseline alone, never on
 * the question or the mode. Earlier turns follow, and then one user message with all that is volatile. Whatever the
 * prompt shows of a file is current, or is followed by its replacement. */
#pragma once

#include "chat/reply.h"
#include "workspace/prompt/segment.h"
#include "workspace/search/rank.h"

/* An estimate of what a chat template adds to each message. The finished prompt is counted exactly. */
#define MESSAGE_TOKENS ((size_t)12)
/* The least room for an answer with which a question is still taken. */
#define SHORTEST_ANSWER ((size_t)16)

/* AGENTS.md or a pinned file, as it is now. */
typedef struct held_file {
    char *name;
    bool is_instructions;
    source text;
    size_t lines; /* how many the prefix takes */
} held_file;

typedef struct plan {
    hearth_session *session;
    hearth_model *model;
    const json_t *request;
    workspace_index *index;
    json_t *tools; /* NULL for none */

    size_t context, reserved, map_budget, code_budget;
    LIST(held_file) held;
    json_t *baseline; /* {"key", "setup", "outline", "size", "segments"} */
    bool is_new_baseline;
    json_t *changes;     /* segments that bring the baseline up to date */
    json_t *invalidated; /* the manifest's */

    json_t *messages;
    json_t *shown;  /* every segment in the messages so far */
    json_t *memory; /* what the next turn needs to replay this one's history */
    search_query query;
    ranking ranked;
    json_t *verdicts; /* {path: why it is out}, where its rank does not say */
    json_t *notices;

    json_t *reply_request;
    chat_prompt prompt;
} plan;

/* Set session, request, index and tools, and zero the rest. Then call these in order; free it in any case.
 * With `move_baseline` the prefix shows the files as they are now, and only baseline_keep records that. */
hearth_status plan_prefix(plan *p, bool move_baseline, hearth_error *error);
hearth_status plan_question(plan *p, hearth_error *error);
/* Instead of plan_question: the prompt that any next question will start with. */
hearth_status plan_next(plan *p, hearth_error *error);
void plan_release(plan *p);

static inline size_t tokens_less(size_t from, size_t taken) { return from - MIN(from, taken); }
static inline const char *plan_question_text(const plan *p) { return json_text_at(p->request, "question", ""); }
void plan_notice(plan *p, const char *format, ...) PRINTF_LIKE(2);
/* Zero for a file that is gone or must not be shown. */
digest plan_file_version(const plan *p, const char *name);
const held_file *plan_held_file(const plan *p, const char *name);
/* Takes over the segments. */
void plan_add_message(plan *p, const char *role, json_t *segments);
/* Whether a message so far has this very text. */
bool plan_has_shown(const plan *p, const json_t *segment);
/* `segment` may be NULL. */
void plan_add_unless_shown(const plan *p, json_t *segments, json_t *segment);

/* budget.c */
hearth_status budget_choose(plan *p, const json_t *record, hearth_error *error);
/* held.c */
hearth_status held_read(plan *p, const json_t *pins, hearth_error *error);
/* baseline.c */
hearth_status baseline_choose(plan *p, bool must_be_current, hearth_error *error);
void baseline_keep(plan *p);
/* changes.c: appends the segments that replace what differs between the two texts. */
bool changes_of_file(const plan *p, const held_file *now, const char *before, json_t *changes);
/* logs.c: NULL for none. */
json_t *log_choose(plan *p, size_t room);
/* evidence.c: appends the log, and within `room` the diff and code. Sets the query and its ranking. */
void evidence_add(plan *p, json_t *log, size_t room, json_t *segments);
/* diff.c: appends the uncommitted changes. */
void diff_add(plan *p, size_t budget, bool is_wanted, json_t *segments);
/* code.c: appends what `ranked` leads to, best first. */
void code_add(plan *p, const search_query *query, const ranking *ranked, size_t budget, json_t *segments);
/* Appends the code behind the failure that the plan was ranked for, in reading order. False if it leads nowhere. */
bool code_add_trail(plan *p, const char *report, size_t budget, json_t *segments);
/* turns.c: adds the earlier turns to the messages. `opening` gets what must start the next user message. */
void turns_add(plan *p, size_t budget, json_t *opening);
json_t *turn_make(const plan *p, const json_t *sent, const char *answer);
/* manifest.c */
json_t *manifest_make(const plan *p);
