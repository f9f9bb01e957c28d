/* A tokenizer.json's normalizer and pre-tokenizer: they cut text into the words that are encoded one by one. */
#pragma once

#include "base/json.h"

typedef struct split_step split_step;

typedef struct splitter {
    LIST(split_step) steps;
    bool is_byte_level;
    bool marks_spaces; /* a space is spelled U+2581, as in SentencePiece */
    bool adds_space;   /* before the text */
} splitter;

#define SPACE_MARK "\u2581"

/* Refuses a step that it does not have, by name. Free the splitter even after a failure. */
hearth_status splitter_read(const json_t *tokenizer, splitter *cuts, hearth_error *error);
void splitter_free(splitter *cuts);

typedef void (*word_fn)(const char *word, size_t size, void *context);
/* The text is valid UTF-8. */
hearth_status splitter_run(splitter *cuts, const char *text, size_t size, word_fn take, void *context,
                           hearth_error *error);
