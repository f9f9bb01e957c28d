/* Text to tokens, as a tokenizer.json with a BPE model defines it.
 *
 * Neither runtime's own tokenizer is used: both leave out pre-tokenizer steps, so that ordinary code gets other ids
 * than the model was trained on. */
#pragma once

#include "folder/merges.h"
#include "folder/splitter.h"

typedef struct encoder {
    splitter cuts;
    merge_table merges;
    json_t *pieces; /* spelling to id */
    hearth_token byte_tokens[256], unknown;
    bool tries_whole_words;
    json_t *added; /* spelling to its entry in added_tokens */
    size_t longest_added;
    bool starts_added[256];
} encoder;

/* Free the encoder even after a failure. */
hearth_status encoder_read(const json_t *tokenizer, encoder *coder, hearth_error *error);
void encoder_free(encoder *coder);
/* Makes an entry of added_tokens match whole, before anything else is done to the text. */
void encoder_add_whole(encoder *coder, json_t *added);
/* As hearth_engine's tokenize. */
hearth_status encoder_run(encoder *coder, const char *text, size_t size, hearth_token **tokens, size_t *count,
                          hearth_error *error);
/* Byte-level BPE spells a printable byte as itself, and numbers the others from U+0100 on. */
uint32_t character_of_byte(unsigned char byte);
