/* A model sees only what is spoken. Tags, line breaks, speakers' dashes and [sounds] are taken out, and put back among
 * the new words. */
#pragma once

#include "refine/transcript.h"

/* The spoken words, on one line with single spaces. */
NEVER_NULL char *markup_strip(const char *text, size_t size, transcript_format format);
/* The segment with `spoken` for its words, or NULL if two words that markup stood between have become one. */
char *markup_restore(const char *text, size_t size, transcript_format format, const char *spoken);
