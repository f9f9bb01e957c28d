/* A model sees one segment, and takes it for a whole sentence. Where a transcript shows that a sentence runs over
 * several cues, that must stay so. */
#pragma once

#include "base/memory.h"

bool ends_sentence(const char *words);
/* Whether `next` goes on with a sentence that `words` leaves open, in a transcript that marks its sentences. */
bool sentence_runs_on(const char *words, const char *next);
/* `proposed`, with the first letter's case and the last punctuation of `original`, where asked. */
NEVER_NULL char *with_edges_of(const char *original, const char *proposed, bool start, bool end);
