#include "refine/rates.h"

#include "refine/letters.h"

static void add(error_count *sum, sequence reference, sequence text) {
    sum->edits += sequence_distance(&reference, &text);
    sum->length += reference.count;
    free(reference.items);
    free(text.items);
}

void error_rates_add(error_rates *rates, const char *reference, const char *text) {
    char *folded_reference = text_folded(reference), *folded = text_folded(text);
    add(&rates->words, words_of(folded_reference), words_of(folded));
    add(&rates->letters, letters_of(folded_reference), letters_of(folded));
    add(&rates->written_words, words_of(reference), words_of(text));
    add(&rates->written_letters, letters_of(reference), letters_of(text));
    free(folded_reference);
    free(folded);
}

static json_t *rate(error_count count) {
    return count.length ? json_real((double)count.edits / (double)count.length) : json_null();
}

json_t *error_rates_json(const error_rates *rates) {
    return json_pack("{s:o, s:o, s:o, s:o}", "wer", rate(rates->words), "cer", rate(rates->letters), "written_wer",
                     rate(rates->written_words), "written_cer", rate(rates->written_letters));
}
