/* What an engine module implements. docs/engines.md is the guide.
 *
 * A module is a shared library in lib/hearth/engines that exports hearth_engine_entry and nothing else. It turns
 * tokens into logits; prefix matching, the grid, sampling, stops and snapshots are Hearth's. No call may throw.
 * `error` is never NULL. Memory that a call hands over comes from malloc, and Hearth frees it.
 * Hearth calls `tokenize` from one thread at a time, and uses each sequence from one thread at a time. */
#ifndef HEARTH_ENGINE_H
#define HEARTH_ENGINE_H

#include "hearth.h"

#ifdef __cplusplus
extern "C" {
#endif

#define HEARTH_ENGINE_ABI 1

typedef struct hearth_engine_model hearth_engine_model;
typedef struct hearth_engine_sequence hearth_engine_sequence;

/* What a model's files say, read without loading its weights. */
typedef struct hearth_model_facts {
    char family[64];  /* such as "qwen2" */
    char weights[32]; /* such as "Q4_0" or "int4" */
    char kv_type[16]; /* as the state is really held: a model that fixes it may answer "f32" to the default "f16" */
    uint32_t trained_context;
    uint64_t parameters;
    uint64_t weight_bytes;
    uint64_t kv_bytes_per_token; /* for the KV type asked for */
    uint64_t working_bytes;      /* an estimate of all else that the loaded model and one sequence keep in memory */
} hearth_model_facts;

/* Every field is set: Hearth has filled the defaults in and checked `context` against the facts. */
typedef struct hearth_engine_options {
    const char *device;         /* "auto", or a name or class that `describe` lists */
    const char *kv_type;        /* "f16" unless the user chose */
    const char *engine_options; /* a JSON object; refuse a key that you do not know */
    const char *cache_folder;   /* private to this engine, for compiled models; it exists */
    uint32_t context, threads;
    uint32_t batch_size; /* the most tokens that `eval` must take; 0 leaves it to the engine */
} hearth_engine_options;

/* An open model. The strings live as long as it does; one that does not apply is NULL. */
typedef struct hearth_engine_model_info {
    const char *runtime_version, *provider, *provider_version;
    const char *device, *device_class, *driver_version;
    const char *chat_template;
    const char *const *files;       /* every file that decides the output, ending with NULL; Hearth digests them */
    const char *arithmetic;         /* a JSON object of strings: all else that changes logits, such as a kernel */
    const char *const *limitations; /* sentences for the user, ending with NULL */
    uint32_t vocab_size;            /* the length of a row of logits */
    uint32_t context;               /* at most the one asked for */
    uint32_t batch_size;            /* the most tokens in one `eval` */
    uint32_t max_rows;              /* the most logit rows from one `eval`; at least 1 */
    uint32_t grid;                  /* the chunk that suits this device; at most batch_size */
    uint32_t free_rows;             /* how many rows take about as long as one; at least 1 */
    hearth_token bos, eos, fim_prefix, fim_suffix, fim_middle; /* HEARTH_NO_TOKEN where absent */
    bool adds_bos;                                             /* a prompt starts with `bos` */
    bool appends;          /* a sequence takes more than one `eval` of several tokens; without it nothing is reused */
    bool rewinds;          /* `truncate` keeps exactly what is asked, and `save` takes any range */
    bool saves;            /* `save` and `load` work for this model and device, and lose nothing */
    bool may_ignore_shape; /* results may be independent of batch shape, so it is worth measuring */
    bool quantizes_kv, sparse_attention;
} hearth_engine_model_info;

enum {
    HEARTH_TOKEN_CONTROL = 1,      /* markup; its bytes are its spelling */
    HEARTH_TOKEN_ADDED = 2,        /* ordinary text that the tokenizer matches whole, such as <think> */
    HEARTH_TOKEN_END = 4,          /* ends the model's turn */
    HEARTH_TOKEN_STRIPS_LEFT = 8,  /* swallows the white space before it */
    HEARTH_TOKEN_STRIPS_RIGHT = 16 /* and after it */
};

/* `cancelled` may be called from any thread, as often as the engine likes, or never. */
typedef struct hearth_eval {
    const hearth_token *tokens;
    size_t count;  /* 1 to batch_size; they fit in the context */
    size_t rows;   /* how many of the last tokens need logits: 0 to max_rows */
    float *logits; /* room for rows * vocab_size */
    bool (*cancelled)(void *context);
    void *context;
} hearth_eval;

typedef struct hearth_engine {
    uint32_t abi;
    const char *name;
    const char *model_format;

    /* A JSON object: "version", "providers" and "known_limitations" (arrays of strings), and "devices", each with
     * "name", "class", "description", "driver", "memory_bytes" and "unified" (null where unknown). */
    hearth_status (*describe)(char **json, hearth_error *error);
    /* Whether the path looks meant for this engine, damaged or not. It must be quick. */
    bool (*recognizes)(const char *path);
    /* Refuses, by cause, what is cut off or not a text model. */
    hearth_status (*inspect)(const char *path, const char *kv_type, hearth_model_facts *facts, hearth_error *error);

    hearth_status (*model_open)(const char *path, const hearth_engine_options *options, hearth_engine_model **model,
                                hearth_engine_model_info *info, hearth_error *error);
    void (*model_close)(hearth_engine_model *model);
    /* Adds no start or end token. The text is valid UTF-8, 1 byte to about 64 KiB, and spells no control token. */
    hearth_status (*tokenize)(hearth_engine_model *model, const char *text, size_t size, hearth_token **tokens,
                              size_t *count, hearth_error *error);
    /* The bytes that a token decodes to, valid until the next call. Hearth asks once for each token. */
    const char *(*token_bytes)(hearth_engine_model *model, hearth_token token, size_t *size, unsigned *flags);

    hearth_status (*sequence_open)(hearth_engine_model *model, hearth_engine_sequence **sequence, hearth_error *error);
    void (*sequence_close)(hearth_engine_sequence *sequence);
    /* Appends the tokens as one batch. After HEARTH_CANCELLED, `length` is what is still valid.
     * After any other failure Hearth only closes the sequence. */
    hearth_status (*eval)(hearth_engine_sequence *sequence, const hearth_eval *eval, hearth_error *error);
    size_t (*length)(const hearth_engine_sequence *sequence);
    /* Keeps at most `length` tokens; `length` then tells how many. An engine that cannot rewind keeps none. */
    hearth_status (*truncate)(hearth_engine_sequence *sequence, size_t length, hearth_error *error);

    /* The rest may be NULL. */

    /* Copies out the state of tokens [from, to), plus any state that stands for all tokens so far, as a recurrent
     * model's does. The range is never empty. Without `rewinds`, `to` is the length. */
    hearth_status (*save)(hearth_engine_sequence *sequence, size_t from, size_t to, void **data, size_t *size,
                          hearth_error *error);
    /* Drops all past `from`, which is at most the length, and puts in what `save` gave for this range.
     * After a failure the sequence is empty. */
    hearth_status (*load)(hearth_engine_sequence *sequence, size_t from, size_t to, const void *data, size_t size,
                          hearth_error *error);
    /* Sets kv_bytes and device_bytes where it knows them. */
    void (*memory)(const hearth_engine_sequence *sequence, hearth_memory *memory);
    /* Writes the model at `source` again with weights of another type, such as "Q4_0". */
    hearth_status (*quantize)(const char *source, const char *target, const char *weights, hearth_error *error);
} hearth_engine;

#ifdef _WIN32
__declspec(dllexport)
#else
__attribute__((visibility("default")))
#endif
const hearth_engine *hearth_engine_entry(void);

#ifdef __cplusplus
}
#endif
#endif
