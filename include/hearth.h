/* Hearth's library: models, sessions, capabilities and errors. docs/c-api.md is the guide.
 *
 * Text is UTF-8. A call that can fail returns a status and, if `error` is not NULL, fills it in.
 * Set every options struct up with its HEARTH_*_INIT, so that later releases can add fields.
 * A model may be shared between threads. A session belongs to one thread at a time, hearth_session_cancel aside. */
#ifndef HEARTH_H
#define HEARTH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HEARTH_VERSION "0.1.0"

#ifndef HEARTH_API
#ifdef _WIN32
#define HEARTH_API
#else
#define HEARTH_API __attribute__((visibility("default")))
#endif
#endif

/* ---- Errors ---- */

typedef enum hearth_status {
    HEARTH_OK,
    HEARTH_INVALID,          /* a bad argument, or malformed input */
    HEARTH_NOT_FOUND,        /* a file, model, engine or device is absent */
    HEARTH_UNSUPPORTED,      /* this engine, device or model cannot do it */
    HEARTH_BAD_MODEL,        /* cut off, damaged, or not a text model */
    HEARTH_CONTEXT_EXCEEDED, /* `needed` and `available` are tokens */
    HEARTH_TOO_LARGE,        /* past a stated limit; `needed` and `available` are in its unit */
    HEARTH_NO_MEMORY,        /* `needed` and `available` are bytes, where known */
    HEARTH_DISK_FULL,
    HEARTH_IO,
    HEARTH_NETWORK,
    HEARTH_DENIED,
    HEARTH_BUSY,     /* try again later */
    HEARTH_MISMATCH, /* made for another model, setting or file content */
    HEARTH_CORRUPT,
    HEARTH_CANCELLED,
    HEARTH_ENGINE_FAILED,
    HEARTH_SESSION_DEAD, /* only hearth_session_close is left */
} hearth_status;

typedef struct hearth_error {
    hearth_status status;
    uint64_t needed, available; /* both 0 when the failure has no counts */
    char message[1024];
} hearth_error;

/* A stable name, such as "context_length_exceeded". */
HEARTH_API const char *hearth_status_name(hearth_status status);

/* ---- Models ---- */

typedef int32_t hearth_token;
#define HEARTH_NO_TOKEN (-1)

/* A growing list. Start it zeroed; calls append to it. */
typedef struct hearth_tokens {
    hearth_token *items;
    size_t count, capacity;
} hearth_tokens;

HEARTH_API void hearth_tokens_free(hearth_tokens *tokens);

typedef struct hearth_model hearth_model;

/* Zero or NULL picks the default. */
typedef struct hearth_model_options {
    size_t size;
    const char *engine;          /* default: the one that recognises the path */
    const char *device;          /* default "auto" */
    const char *kv_type;         /* default "f16" */
    const char *engine_options;  /* a JSON object that the engine defines: docs/engines.md */
    uint32_t context;            /* default: the trained context, up to HEARTH_DEFAULT_CONTEXT */
    uint32_t threads;            /* default: the physical cores that this process may use */
    uint32_t grid;               /* default: the finest that is proven exact here */
    bool no_cache;               /* keep no state outside a session, and read none */
    uint64_t cache_disk_bytes;   /* default 8 GiB, for all models together */
    uint64_t cache_memory_bytes; /* default 512 MiB, for state that is not on disk yet */
} hearth_model_options;
#define HEARTH_MODEL_OPTIONS_INIT {.size = sizeof(hearth_model_options)}
#define HEARTH_DEFAULT_CONTEXT 8192

/* How a model really runs. A string that does not apply is NULL. */
typedef struct hearth_profile {
    const char *identity; /* digest of all that decides the arithmetic; state is reused only within one */
    const char *model_family, *format, *weights, *kv_type;
    const char *runtime, *runtime_version, *provider, *provider_version;
    const char *device, *device_class, *driver_version; /* the class is "cpu", "gpu" or "npu" */
    uint32_t context, trained_context, vocab_size, threads;
    uint32_t grid;       /* state is reused in whole multiples of this many tokens */
    uint32_t batch_size; /* the most tokens evaluated at once */
    uint64_t parameters, weight_bytes, kv_bytes_per_token;
} hearth_profile;

typedef struct hearth_capabilities {
    bool can_generate, can_stream, can_tokenize, can_apply_chat_template, can_report_metrics;
    bool can_cancel_prefill, can_cancel_decode;
    bool can_append_tokens, can_rewind_to_token, can_remove_tail, can_read_sequence, can_copy_sequence;
    bool can_snapshot_kv, can_restore_kv; /* without these, snapshots and branches work by replay */
    bool can_branch_session, has_persistent_session;
    bool reports_kv_bytes, reports_device_memory, reports_host_memory, reports_swap_pressure;
    bool supports_kv_quant, supports_prefix_cache, supports_system_prompt_cache, supports_sparse_attn;
    bool supports_model_unload, supports_idle_evict;
    const char *const *known_limitations; /* ends with NULL */
} hearth_capabilities;

/* `path` is a model file or folder; `options` may be NULL. The first opening on a machine measures the grid. */
HEARTH_API hearth_status hearth_model_open(const char *path, const hearth_model_options *options, hearth_model **model,
                                           hearth_error *error);
/* Close its sessions first. Waits until cached state is on disk. */
HEARTH_API void hearth_model_close(hearth_model *model);
HEARTH_API const hearth_profile *hearth_model_profile(const hearth_model *model);
HEARTH_API const hearth_capabilities *hearth_model_capabilities(const hearth_model *model);

typedef enum hearth_text_flags {
    HEARTH_TEXT_PLAIN = 0,   /* a control token's spelling stays text */
    HEARTH_TEXT_CONTROL = 1, /* it becomes the token: only for text that you wrote */
    HEARTH_TEXT_START = 2,   /* the text opens a prompt, so it gets the start token if the model uses one */
} hearth_text_flags;

HEARTH_API hearth_status hearth_tokenize(hearth_model *model, const char *text, size_t size, unsigned flags,
                                         hearth_tokens *tokens, hearth_error *error);
/* The bytes may be part of a character, and are not terminated. NULL for a token outside the vocabulary. */
HEARTH_API const char *hearth_token_bytes(const hearth_model *model, hearth_token token, size_t *size);

typedef struct hearth_message {
    const char *role, *content;
} hearth_message;

/* Appends the prompt for the assistant's next turn, through the model's chat template. */
HEARTH_API hearth_status hearth_tokenize_chat(hearth_model *model, const hearth_message *messages, size_t count,
                                              hearth_tokens *tokens, hearth_error *error);

/* ---- Sessions ----
 *
 * A session holds tokens and their state. The logits after a prompt are the same, bit for bit, however the session
 * came by it. A call that refuses its arguments changes nothing. After any other failure, or a cancel, the session
 * is valid and holds what hearth_session_tokens gives, or else hearth_session_is_dead is true. */

typedef struct hearth_session hearth_session;

/* What a stretch of a prompt is. When the cache is full, state leaves in this order. */
typedef enum hearth_meaning {
    HEARTH_MEANING_LOG,
    HEARTH_MEANING_DIFF, /* also retrieved code */
    HEARTH_MEANING_TURN,
    HEARTH_MEANING_PINNED,       /* also the repo map */
    HEARTH_MEANING_INSTRUCTIONS, /* also tools */
} hearth_meaning;

/* Covers the tokens from the mark before it up to `end`. Tokens past the last mark are a turn. */
typedef struct hearth_mark {
    size_t end;
    hearth_meaning meaning;
} hearth_mark;

typedef struct hearth_prompt {
    size_t size;
    const hearth_token *tokens;
    size_t token_count;
    const hearth_mark *marks; /* optional, in order */
    size_t mark_count;
    const char *owner; /* optional: hearth_cache_forget takes this name */
    bool no_cache;     /* evaluate all of it, and store none, nor what is appended or generated after it */
} hearth_prompt;
#define HEARTH_PROMPT_INIT {.size = sizeof(hearth_prompt)}

/* Counts what was sent to the engine since the last prompt, append, rewind or restore began. */
typedef struct hearth_metrics {
    size_t prompt_tokens, cached_tokens, evaluated_tokens;
    size_t restored_tokens; /* the part of cached_tokens that came from the store */
    size_t completion_tokens, drafted_tokens, accepted_tokens;
    double restore_ms, prefill_ms, decode_ms;
    const char *miss_reason; /* why reuse stopped where it did; NULL when all that could be reused was */
} hearth_metrics;

/* Bytes; -1 where the engine or the system does not report it. */
typedef struct hearth_memory {
    int64_t kv_bytes, device_bytes, host_bytes;
} hearth_memory;

HEARTH_API hearth_status hearth_session_open(hearth_model *model, hearth_session **session, hearth_error *error);
/* Stores new state first. */
HEARTH_API void hearth_session_close(hearth_session *session);
HEARTH_API hearth_model *hearth_session_model(const hearth_session *session);

/* Makes the session hold exactly this prompt, reusing the longest prefix in the session or the store. */
HEARTH_API hearth_status hearth_session_prompt(hearth_session *session, const hearth_prompt *prompt,
                                               hearth_error *error);
/* The same as a prompt of the session's tokens followed by these. */
HEARTH_API hearth_status hearth_session_append(hearth_session *session, const hearth_token *tokens, size_t count,
                                               hearth_error *error);
/* Keeps the first `length` tokens as the prompt. */
HEARTH_API hearth_status hearth_session_rewind(hearth_session *session, size_t length, hearth_error *error);
/* Both results are valid until the session next changes. There are vocab_size logits. */
HEARTH_API const hearth_token *hearth_session_tokens(const hearth_session *session, size_t *count);
HEARTH_API hearth_status hearth_session_logits(hearth_session *session, const float **logits, hearth_error *error);

typedef struct hearth_logit_bias {
    hearth_token token;
    float bias;
} hearth_logit_bias;

/* All zero is greedy, and zero turns each part off. The same seed gives the same output. */
typedef struct hearth_sampling {
    float temperature, top_p, min_p;
    uint32_t top_k;
    float repeat_penalty;                      /* on the last repeat_window tokens, prompt included */
    uint32_t repeat_window;                    /* default 64 */
    float presence_penalty, frequency_penalty; /* on the output so far */
    uint64_t seed;
    const hearth_logit_bias *biases;
    size_t bias_count;
} hearth_sampling;

/* Limits the output to a language. `accept` is told each token that is output, and nothing else. */
typedef struct hearth_constraint {
    void *context;
    bool (*allows)(void *context, hearth_token token);
    /* Bit t % 32 of word t / 32 is set where token t may come next. NULL fails the generation. */
    const uint32_t *(*mask)(void *context);
    void (*accept)(void *context, hearth_token token);
} hearth_constraint;

#define HEARTH_MAX_TOP_LOGPROBS 20

typedef struct hearth_generate_options {
    size_t size;
    hearth_sampling sampling;
    size_t max_tokens;        /* default: until the model ends or the context is full */
    const char *const *stops; /* the output ends before the first of these */
    size_t stop_count;
    bool logprobs;
    uint32_t top_logprobs;
    bool spell_control_tokens; /* by default they have no text */
    bool ignore_end;           /* go on past end tokens, as a benchmark must */
    bool no_speculation;
    const hearth_constraint *constraint;
    const char *prediction;   /* text that the output will probably resemble; it serves only for drafts */
    const char *draft_source; /* more text that drafts may copy, where the grid is 1; the model does not see it */
} hearth_generate_options;
#define HEARTH_GENERATE_OPTIONS_INIT {.size = sizeof(hearth_generate_options)}

typedef struct hearth_logprob {
    hearth_token token;
    float logprob; /* under the model's own distribution, before any sampling setting */
} hearth_logprob;

/* One for each generated token. Text that was held back at the end comes in a last one, with HEARTH_NO_TOKEN. */
typedef struct hearth_piece {
    const char *text; /* whole characters, not terminated; may be empty */
    size_t size;
    hearth_logprob chosen;
    const hearth_logprob *top;
    size_t top_count;
} hearth_piece;

typedef enum hearth_finish {
    HEARTH_FINISH_END,     /* the model's end token */
    HEARTH_FINISH_STOP,    /* a stop string */
    HEARTH_FINISH_LENGTH,  /* max_tokens */
    HEARTH_FINISH_CONTEXT, /* the context is full */
    HEARTH_FINISH_CALLER,  /* the callback returned false */
} hearth_finish;

typedef struct hearth_ending {
    hearth_finish finish;
    size_t stop_index; /* which stop string */
} hearth_ending;

typedef bool (*hearth_stream_fn)(const hearth_piece *piece, void *context);

/* Samples one token and adds it to the session. `sampling` may be NULL. */
HEARTH_API hearth_status hearth_session_next(hearth_session *session, const hearth_sampling *sampling,
                                             hearth_token *token, hearth_error *error);
/* Generates and streams. The tokens join the session. `options`, `stream` and `ending` may be NULL. */
HEARTH_API hearth_status hearth_session_generate(hearth_session *session, const hearth_generate_options *options,
                                                 hearth_stream_fn stream, void *context, hearth_ending *ending,
                                                 hearth_error *error);

/* Called on the session's thread before each chunk of a prompt. Returning false cancels. */
typedef bool (*hearth_progress_fn)(size_t cached, size_t evaluated, size_t total, void *context);
HEARTH_API void hearth_session_watch(hearth_session *session, hearth_progress_fn progress, void *context);

/* Safe from any thread or signal handler. The running call, or else the next that evaluates, is cancelled. */
HEARTH_API void hearth_session_cancel(hearth_session *session);
HEARTH_API bool hearth_session_is_dead(const hearth_session *session);
HEARTH_API const hearth_metrics *hearth_session_metrics(const hearth_session *session);
HEARTH_API hearth_memory hearth_session_memory(const hearth_session *session);

/* A snapshot restores only under the same identity; otherwise HEARTH_MISMATCH names what differs.
 * Snapshots and branches keep the prompt's `owner` and `no_cache`. */
HEARTH_API hearth_status hearth_session_save(hearth_session *session, const char *path, hearth_error *error);
HEARTH_API hearth_status hearth_session_restore(hearth_session *session, const char *path, hearth_error *error);
/* Opens an independent session that holds the same tokens and state. */
HEARTH_API hearth_status hearth_session_branch(hearth_session *session, hearth_session **branch, hearth_error *error);

/* Hands new state to the store, which writes it in the background. Call it when the answer is out. Closing the
 * session, or giving it a prompt that drops the state, does the same. A failure only means that it is not cached. */
HEARTH_API hearth_status hearth_session_store(hearth_session *session, hearth_error *error);
/* Deletes the stored state that only prompts with this owner have used, for every model. Close the sessions that hold
 * such a prompt first, and the models in other processes, or they may store it again. */
HEARTH_API hearth_status hearth_cache_forget(const char *owner, hearth_error *error);

#ifdef __cplusplus
}
#endif
#endif
