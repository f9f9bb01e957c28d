/* What a folder's tokenizer files say of each token, its encoder, and its chat template. */
#pragma once

#include "folder/encoder.h"
#include "folder/folder.h"

typedef struct vocabulary_entry {
    uint32_t start, size;
    unsigned flags;
} vocabulary_entry;

typedef struct vocabulary {
    LIST(vocabulary_entry) entries;
    buffer bytes;
    encoder coder;
    char *chat_template;
    hearth_token bos, eos;
    bool adds_bos;
} vocabulary;

/* Close the vocabulary even after a failure. */
hearth_status vocabulary_open(model_folder *folder, vocabulary *words, hearth_error *error);
void vocabulary_close(vocabulary *words);

/* `ids` is a token id or an array of them; anything else marks nothing. */
void vocabulary_mark_ends(vocabulary *words, const json_t *ids);
/* A token that only pads the model's output has no bytes. */
const char *vocabulary_bytes(const vocabulary *words, hearth_token token, size_t *size, unsigned *flags);
/* Sets the template and the special tokens. Refuses a tokenizer with more tokens than info->vocab_size can hold. */
hearth_status vocabulary_describe(const vocabulary *words, hearth_engine_model_info *info, hearth_error *error);
