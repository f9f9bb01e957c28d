/* What a folder's tokenizer files say of each token, and its chat template. Encoding text is the runtime's job. */
#pragma once

#include "folder/folder.h"

typedef struct vocabulary_entry {
    uint32_t start, size;
    unsigned flags;
} vocabulary_entry;

typedef struct vocabulary {
    LIST(vocabulary_entry) entries;
    buffer bytes;
    char *chat_template;
    hearth_token bos, eos;
    bool adds_bos;
} vocabulary;

/* Free the vocabulary even after a failure. */
hearth_status vocabulary_read(model_folder *folder, vocabulary *words, hearth_error *error);
void vocabulary_free(vocabulary *words);

/* `ids` is a token id or an array of them; anything else marks nothing. */
void vocabulary_mark_ends(vocabulary *words, const json_t *ids);
/* A token that only pads the model's output has no bytes. */
const char *vocabulary_bytes(const vocabulary *words, hearth_token token, size_t *size, unsigned *flags);
/* The first token with these bytes, among those with one of `flags` unless that is 0; else HEARTH_NO_TOKEN. */
hearth_token vocabulary_find(const vocabulary *words, const char *bytes, size_t size, unsigned flags);
/* Sets the template and the special tokens. Refuses a tokenizer with more tokens than info->vocab_size can hold. */
hearth_status vocabulary_describe(const vocabulary *words, hearth_engine_model_info *info, hearth_error *error);
