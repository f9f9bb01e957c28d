/* Word and character error rates: all segments' edits, over all their references' words or characters. */
#pragma once

#include "base/json.h"

typedef struct error_count {
    size_t edits, length;
} error_count;

/* Start it zeroed. The first two compare in lower case and without punctuation. */
typedef struct error_rates {
    error_count words, letters, written_words, written_letters;
} error_rates;

/* Both texts have single spaces between their words. */
void error_rates_add(error_rates *rates, const char *reference, const char *text);
/* {"wer", "cer", "written_wer", "written_cer"}, each null if the references are empty. */
NEVER_NULL json_t *error_rates_json(const error_rates *rates);
