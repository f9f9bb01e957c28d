/* The insides of models and sessions.
 *
 * A session's logits are a function of its tokens and of where its prompt ends, and of nothing else:
 * - prompt tokens are evaluated in chunks that start at multiples of the grid;
 * - a chunk spans several multiples only where calibration showed that to change no bit;
 * - a partial last chunk and generated tokens lie past `exact`, and no later prompt reuses them. */
#pragma once

#include "base/file.h"
#include "base/hash.h"
#include "session/model.h"
#include "session/session.h"
#include "session/vocabulary.h"
#include "store/store.h"

#include <stdatomic.h>
#include <uv.h>

/* What calibration found for one identity. */
typedef struct measured {
    uint32_t grid, chunk; /* chunks are multiples of `grid`, up to `chunk` tokens */
    uint32_t free_rows;   /* the engine's figure, or on a grid of 1 a higher one that was timed */
    bool appends, rewinds, saves;
    double prefill_speed;
} measured;

typedef struct attached {
    const model_attachment *kind;
    void *made;
} attached;

struct hearth_model {
    const hearth_engine *engine;
    hearth_engine_model *handle;
    hearth_engine_model_info info;
    hearth_model_facts facts;
    char *kv_type;

    LIST(file_info) files; /* info.files, as they were digested */
    json_t *identity_parts;
    digest identity, calibration_key;
    short_text identity_text;
    measured measured;
    bool speed_changed;

    hearth_profile profile;
    hearth_capabilities capabilities;
    LIST(const char *) limitations;

    vocabulary vocabulary;
    store *store; /* NULL when state can neither be saved nor needs checkpoints */
    bool uses_disk;
    size_t span_size; /* the most tokens in one span */

    uv_mutex_t lock; /* guards tokenizing, `attachments` and the speed; it is recursive */
    json_t *runs;    /* tokenize.c's memory */
    size_t run_bytes;
    LIST(attached) attachments;
    hearth_engine_sequence *spare; /* the sequence that calibration used */
};

struct hearth_session {
    hearth_model *model;
    hearth_engine_sequence *sequence;

    hearth_tokens tokens; /* what the caller sees */
    size_t prompt_length; /* those past it were generated */
    LIST(hearth_mark) marks;
    char *owner;
    bool no_cache; /* the store is neither read nor written, until a prompt or a snapshot says otherwise */

    hearth_tokens held; /* what the engine holds */
    size_t exact;       /* how much of that is on the grid */
    bool in_step;       /* `held` starts `tokens`, takes in the whole prompt, and `logits` follow its last token */
    bool unstored;      /* the store has not seen `held` yet */
    float *rows;        /* room for the rows of one evaluation */
    size_t row_capacity;
    const float *logits;

    bool dead;
    atomic_bool cancelled;
    hearth_progress_fn progress;
    void *progress_context;
    hearth_metrics metrics;
    buffer miss_reason;
};

/* Copies a caller's options over zeroed ones of this release. NULL gives the defaults. */
hearth_status options_copy(void *ours, size_t size, const void *theirs, hearth_error *error);

/* identity.c: all but the grid, which calibration adds. */
hearth_status identity_describe(hearth_model *model, const hearth_engine_options *options, hearth_error *error);
/* Fails if the path, or one of the model's files, changed after `began_ms`, when the path was as in `before`. */
hearth_status identity_check_loading(const hearth_model *model, const char *path, file_info before, int64_t began_ms,
                                     hearth_error *error);
/* Fails if a file was written over in place since: an engine that maps it no longer computes what the identity says. */
hearth_status identity_check_files(const hearth_model *model, hearth_error *error);
digest identity_digest(const json_t *parts);

/* calibrate.c */
hearth_status calibrate(hearth_model *model, uint32_t chosen_grid, hearth_error *error);
void calibration_save(const hearth_model *model);

/* report.c */
void model_fill_reports(hearth_model *model, uint32_t threads);

/* state.c: the only callers of the engine's sequence. A failure of the engine kills the session. */
hearth_status state_alive(const hearth_session *session, hearth_error *error);
bool state_take_cancel(hearth_session *session);
/* Appends one batch; its last `rows` rows land in session->rows, and the very last is session->logits. */
hearth_status state_eval(hearth_session *session, const hearth_token *tokens, size_t count, size_t rows,
                         hearth_error *error);
/* Keeps at most `length` tokens. */
hearth_status state_truncate(hearth_session *session, size_t length, hearth_error *error);
hearth_status state_save(hearth_session *session, size_t from, size_t to, void **data, size_t *size,
                         hearth_error *error);
/* `tokens` are those of the range. HEARTH_CORRUPT leaves the session alive and its engine empty. */
hearth_status state_load(hearth_session *session, const hearth_token *tokens, size_t from, size_t to, const void *data,
                         size_t size, hearth_error *error);
void state_reserve_rows(hearth_session *session, size_t rows);

/* session.c */
hearth_status session_check_tokens(const hearth_session *session, const hearth_token *tokens, size_t count,
                                   hearth_error *error);

/* prefill.c */
/* Brings the engine up to the session's tokens, so that session->logits follow the last one. */
hearth_status session_catch_up(hearth_session *session, hearth_error *error);
/* Evaluates the prompt; without `for_logits`, only its whole chunks. */
hearth_status prefill(hearth_session *session, bool for_logits, hearth_error *error);
/* After generated tokens were evaluated: on a grid of 1 they are as good as a prompt's. */
void session_extend_exact(hearth_session *session);
/* The leading tokens, of the first `limit`, whose state the engine holds on the grid. */
size_t held_prefix(const hearth_session *session, const hearth_token *tokens, size_t limit);

/* persist.c */
hearth_status persist(hearth_session *session, bool cancellable, hearth_error *error);
/* Stores what is held on the terms that it came with, or else never, and takes new terms. `owner` may be its own. */
void persist_and_hand_over(hearth_session *session, const char *owner, bool no_cache);
/* Loads from the store whatever takes the engine closer to the first `limit` tokens of the prompt. */
hearth_status restore_from_store(hearth_session *session, size_t limit, hearth_error *error);

static inline size_t on_grid(const hearth_model *model, size_t length) {
    return length - length % model->measured.grid;
}
