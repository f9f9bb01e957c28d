/* Every token's bytes and flags, and a way to find markup in text. */
#pragma once

#include "session/model.h"

typedef struct vocabulary {
    size_t size;
    buffer bytes;
    uint32_t *starts; /* size + 1 of them */
    uint8_t *flags;
    LIST(struct markup) markup; /* sorted by spelling */
    bool starts_markup[256];
    bool adds_space; /* the tokenizer puts a space before each run of text */
} vocabulary;

void vocabulary_read(vocabulary *words, const hearth_engine *engine, hearth_engine_model *model, size_t size);
void vocabulary_free(vocabulary *words);
