/* Helpers for tests of sessions on a real engine. */
#pragma once

#include "base/memory.h"
#include "support/unit.h"

/* With 1 thread and a context of 1,024, unless the options say otherwise. */
hearth_model *open_model(const char *path, hearth_model_options options);
hearth_session *open_session(hearth_model *model);
/* Appends exactly `count` tokens of seeded source code, which repeats itself as real code does. */
void sample_tokens(hearth_model *model, uint64_t seed, size_t count, hearth_tokens *tokens);
hearth_prompt prompt_of(const hearth_tokens *tokens, size_t count);
/* Returns the session's metrics. */
const hearth_metrics *give_prompt(hearth_session *session, const hearth_tokens *tokens, size_t count);
/* Exactly `count` greedy tokens. */
void generate_greedy(hearth_session *session, size_t count);
bool same_logits(hearth_session *a, hearth_session *b);
bool same_tokens(const hearth_session *a, const hearth_session *b);
/* The session's logits must be those of its tokens evaluated as a prompt from nothing, in `cold`. */
void assert_equals_cold(hearth_session *warm, hearth_session *cold);
void clear_stored_state(void);
