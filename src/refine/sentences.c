#include "refine/sentences.h"

#include "base/text.h"
#include "base/utf8.h"

#include <unicode/uchar.h>

#include "refine/letters.h"

static UChar32 first_letter(const char *words, size_t *size) {
    uint32_t letter = 0;
    *size = utf8_decode(words, strlen(words), &letter);
    return (UChar32)letter;
}

static size_t size_before_last_marks(const char *words) {
    size_t size = strlen(words);
    while (size && strchr(".,;:!?", words[size - 1]))
        size--;
    return size;
}

bool ends_sentence(const char *words) {
    sequence letters = letters_of(words);
    while (letters.count && u_hasBinaryProperty((UChar32)letters.items[letters.count - 1], UCHAR_QUOTATION_MARK))
        letters.count--;
    bool ends = letters.count && u_hasBinaryProperty((UChar32)letters.items[letters.count - 1], UCHAR_S_TERM);
    free(letters.items);
    return ends;
}

bool sentence_runs_on(const char *words, const char *next) {
    size_t size = 0;
    return *words && *next && !ends_sentence(words) &&
           (u_islower(first_letter(next, &size)) || text_ends_with(words, ","));
}

char *with_edges_of(const char *original, const char *proposed, bool start, bool end) {
    buffer words = {0};
    size_t had = 0, has = 0;
    UChar32 old = first_letter(original, &had), new = first_letter(proposed, &has);
    bool is_pronoun = new == 'I' && strchr(" '", proposed[1]);
    if (start && !is_pronoun && old == u_tolower(new)) {
        buffer_append(&words, original, had);
        proposed += has;
    }
    buffer_append(&words, proposed, end ? size_before_last_marks(proposed) : strlen(proposed));
    buffer_puts(&words, end ? original + size_before_last_marks(original) : "");
    return buffer_take(&words);
}
