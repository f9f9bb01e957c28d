/* Text as code points or as words, and the distance between two such sequences. */
#pragma once

#include "base/buffer.h"

/* Code points, or digests of words. Free `items`. */
typedef LIST(uint64_t) sequence;

sequence letters_of(const char *text);
sequence words_of(const char *text);
/* In lower case, without punctuation, and with single spaces between words. */
NEVER_NULL char *text_folded(const char *text);
void buffer_put_letter(buffer *out, uint64_t letter);

/* The fewest insertions, deletions and substitutions that make one the other. */
size_t sequence_distance(const sequence *a, const sequence *b);
size_t letter_distance(const char *a, const char *b);
/* For each item of `a`, the index in `b` of what it became, or of what follows it if it was deleted. The caller frees
 * it. Time and memory grow with the product of the lengths. */
NEVER_NULL size_t *sequence_align(const sequence *a, const sequence *b);
