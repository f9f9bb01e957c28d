#include "refine/letters.h"

#include "base/hash.h"
#include "base/utf8.h"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

sequence letters_of(const char *text) {
    sequence letters = {0};
    for (size_t left = strlen(text); left;) {
        uint32_t code = 0xFFFD;
        size_t size = utf8_decode(text, left, &code);
        LIST_PUSH(&letters, code);
        text += MAX(size, 1);
        left -= MAX(size, 1);
    }
    return letters;
}

sequence words_of(const char *text) {
    sequence words = {0};
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        size_t size = strcspn(text, " ");
        LIST_PUSH(&words, digest_of(text, size).low);
        text += size;
    }
    return words;
}

void buffer_put_letter(buffer *out, uint64_t letter) {
    char bytes[U8_MAX_LENGTH];
    size_t size = 0;
    U8_APPEND_UNSAFE(bytes, size, (uint32_t)letter);
    buffer_append(out, bytes, size);
}

char *text_folded(const char *text) {
    sequence letters = letters_of(text);
    buffer folded = {0};
    bool after_space = false;
    for (size_t i = 0; i < letters.count; i++) {
        UChar32 letter = (UChar32)letters.items[i];
        if (u_isUWhiteSpace(letter)) {
            after_space = folded.size > 0;
        } else if (!u_ispunct(letter)) {
            buffer_puts(&folded, after_space ? " " : "");
            buffer_put_letter(&folded, (uint64_t)u_tolower(letter));
            after_space = false;
        }
    }
    free(letters.items);
    return buffer_take(&folded);
}

/* Row i of the table holds the distances from a's first i items to each start of b. */
static void fill_row(const sequence *a, const sequence *b, size_t i, const uint32_t *above, uint32_t *row) {
    row[0] = (uint32_t)i;
    for (size_t j = 1; j <= b->count; j++)
        row[j] = i == 0 ? (uint32_t)j
                        : MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + (a->items[i - 1] != b->items[j - 1]));
}

size_t sequence_distance(const sequence *a, const sequence *b) {
    size_t width = b->count + 1;
    uint32_t *rows = xcalloc(2 * width, sizeof *rows);
    for (size_t i = 0; i <= a->count; i++)
        fill_row(a, b, i, rows + (i + 1) % 2 * width, rows + i % 2 * width);
    size_t distance = rows[a->count % 2 * width + b->count];
    free(rows);
    return distance;
}

size_t letter_distance(const char *a, const char *b) {
    sequence first = letters_of(a), second = letters_of(b);
    size_t distance = sequence_distance(&first, &second);
    free(first.items);
    free(second.items);
    return distance;
}

size_t *sequence_align(const sequence *a, const sequence *b) {
    size_t width = b->count + 1;
    uint32_t *table = xcalloc((a->count + 1) * width, sizeof *table);
    for (size_t i = 0; i <= a->count; i++)
        fill_row(a, b, i, table + (i ? i - 1 : 0) * width, table + i * width);
    size_t *places = xcalloc(a->count + 1, sizeof *places);
    for (size_t i = a->count, j = b->count; i > 0;) {
        const uint32_t *row = table + i * width, *above = row - width;
        if (j > 0 && row[j] == above[j - 1] + (a->items[i - 1] != b->items[j - 1]))
            places[--i] = --j;
        else if (row[j] == above[j] + 1)
            places[--i] = j;
        else
            j--;
    }
    free(table);
    return places;
}
