/* What the layers above ask of a session, beyond hearth.h. */
#pragma once

#include "base/json.h"

/* For idle time: brings the prompt's whole chunks into the session, without logits. Follow it with
 * hearth_session_store. A cancel keeps what was done. */
hearth_status session_prefill(hearth_session *session, const hearth_prompt *prompt, hearth_error *error);

typedef struct session_reuse {
    size_t hot;    /* the leading tokens that the session could reuse as it is */
    size_t stored; /* and that the store holds */
} session_reuse;
/* Changes nothing. */
session_reuse session_peek(hearth_session *session, const hearth_token *tokens, size_t count);

/* Forgets a hearth_session_cancel that no call has met yet. */
void session_clear_cancel(hearth_session *session);
/* Whose state the session holds, or NULL. A prompt that was refused does not change it. */
const char *session_owner(const hearth_session *session);
/* Empties the session without storing what it held. */
void session_forget(hearth_session *session);
/* Prompt tokens a second, as last measured for this identity on this machine; 0 if never. */
double session_prefill_speed(const hearth_session *session);
/* The metrics, under the keys of "usage". */
json_t *session_usage_json(const hearth_session *session);
