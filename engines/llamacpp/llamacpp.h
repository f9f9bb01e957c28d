/* The llama.cpp engine. Each sequence has a context of its own, whose KV cells stay in position order. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "hearth_engine.h"

#include <llama.h>

struct hearth_engine_model {
    struct llama_model *weights;
    const struct llama_vocab *vocabulary;
    ggml_backend_dev_t device;
    bool on_cpu, recurrent;
    bool own_kernels; /* Hearth's may replace llama.cpp's */
    enum ggml_type kv_type;
    uint32_t context, threads, batch_size, max_rows;
    uint64_t kv_bytes_per_token;
    hearth_engine_sequence *spare; /* the one that opening tried the model on */
    string_list files, limitations;
    buffer piece, arithmetic, driver;
};

/* runtime.c */
hearth_status runtime_start(hearth_error *error);
/* Ends the message with what llama.cpp last logged as an error on this thread. */
hearth_status runtime_failure(hearth_error *error, hearth_status status, const char *what);
void runtime_forget_log(void);
hearth_status runtime_describe(char **json, hearth_error *error);
/* "auto" is the first GPU with `bytes` free, else the CPU. */
hearth_status runtime_device(const char *name, uint64_t bytes, ggml_backend_dev_t *device, hearth_error *error);
const char *runtime_device_class(ggml_backend_dev_t device);
void runtime_driver(ggml_backend_dev_t device, buffer *out);
void runtime_features(ggml_backend_dev_t device, buffer *out);
/* A sentence, or NULL. */
const char *runtime_slow_build_warning(void);

/* instructions.c */
/* An instruction set that llama.cpp was compiled for and this CPU lacks, or NULL. */
const char *instructions_missing(void);

/* gguf.c */
bool gguf_recognizes(const char *path);
hearth_status kv_type_named(const char *name, enum ggml_type *type, hearth_error *error);
typedef struct gguf_summary {
    hearth_model_facts facts;
    size_t quantised_tensors, covered_tensors; /* the latter by Hearth's kernel for products */
} gguf_summary;
/* `files` gets every part of a split model. */
hearth_status gguf_inspect(const char *path, const char *kv_type, gguf_summary *summary, string_list *files,
                           hearth_error *error);

/* sequence.c */
hearth_status sequence_open(hearth_engine_model *model, hearth_engine_sequence **opened, hearth_error *error);
void sequence_close(hearth_engine_sequence *sequence);
hearth_status sequence_eval(hearth_engine_sequence *sequence, const hearth_eval *eval, hearth_error *error);
size_t sequence_length(const hearth_engine_sequence *sequence);
hearth_status sequence_truncate(hearth_engine_sequence *sequence, size_t length, hearth_error *error);
hearth_status sequence_save(hearth_engine_sequence *sequence, size_t from, size_t to, void **data, size_t *size,
                            hearth_error *error);
hearth_status sequence_load(hearth_engine_sequence *sequence, size_t from, size_t to, const void *data, size_t size,
                            hearth_error *error);
void sequence_memory(const hearth_engine_sequence *sequence, hearth_memory *memory);
/* Whether Hearth's kernel has run all of the attention so far. */
bool sequence_has_own_attention(const hearth_engine_sequence *sequence);
