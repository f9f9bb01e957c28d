#include "refine/markup.h"

#include "base/text.h"
#include "base/utf8.h"
#include "refine/letters.h"

#include <ctype.h>
#include <unicode/uchar.h>

enum { LONGEST_TAG = 256 };

/* A run of blanks and markup. One with a blank in it, between words, is a space among the spoken letters. */
typedef struct gap {
    const char *text;
    size_t size;
    size_t place; /* of that space, or else of the letter that follows */
    bool is_space;
} gap;

typedef struct stripped {
    sequence letters;
    LIST(gap) gaps;
} stripped;

static const struct {
    const char *spelling;
    uint32_t letter;
} escapes[] = {{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}};

static size_t size_of(const char *at, const char *end, const char *prefix) {
    return strlen(prefix) <= (size_t)(end - at) && text_starts_with(at, prefix) ? strlen(prefix) : 0;
}

static size_t size_through(const char *at, const char *end, char closer) {
    const char *found = memchr(at, closer, MIN((size_t)(end - at), LONGEST_TAG));
    return found ? (size_t)(found - at) + 1 : 0;
}

static size_t blank_size(const char *at, const char *end) {
    uint32_t letter = 0;
    size_t size = utf8_decode(at, (size_t)(end - at), &letter);
    return u_isUWhiteSpace((UChar32)letter) ? size : size_of(at, end, "&nbsp;") + size_of(at, end, "\\N");
}

static size_t markup_size(const char *at, const char *end, bool starts_line) {
    bool has_more = at + 1 < end;
    if (*at == '<' && has_more && (isalnum((unsigned char)at[1]) || at[1] == '/'))
        return size_through(at, end, '>');
    if (*at == '[' || size_of(at, end, "{\\"))
        return size_through(at, end, *at == '[' ? ']' : '}');
    if (starts_line && *at == '-' && has_more && !isdigit((unsigned char)at[1]))
        return 1;
    size_t speaker = starts_line ? size_of(at, end, ">>") + size_of(at, end, "&gt;&gt;") : 0;
    return speaker + size_of(at, end, "♪") + size_of(at, end, "&lrm;") + size_of(at, end, "&rlm;");
}

static gap gap_at(const char *at, const char *end, size_t place) {
    gap found = {.text = at, .place = place};
    bool starts_line = place == 0;
    for (size_t size = 1; size && at < end; at += size) {
        size = blank_size(at, end);
        found.is_space |= size > 0;
        starts_line |= *at == '\n';
        size = size ? size : markup_size(at, end, starts_line);
    }
    found.size = (size_t)(at - found.text);
    found.is_space &= place > 0 && at < end;
    return found;
}

static size_t take_letter(const char *at, const char *end, transcript_format format, sequence *letters) {
    uint32_t letter = 0;
    size_t size = utf8_decode(at, (size_t)(end - at), &letter);
    for (size_t i = 0; format == TRANSCRIPT_VTT && i < COUNT_OF(escapes); i++) {
        if (size_of(at, end, escapes[i].spelling)) {
            letter = escapes[i].letter;
            size = strlen(escapes[i].spelling);
        }
    }
    LIST_PUSH(letters, letter);
    return MAX(size, 1);
}

static stripped strip(const char *at, size_t size, transcript_format format) {
    stripped out = {0};
    for (const char *end = at + size; at < end;) {
        gap found = gap_at(at, end, out.letters.count);
        if (found.is_space)
            LIST_PUSH(&out.letters, ' ');
        if (found.size && !(found.is_space && found.size == 1 && *at == ' '))
            LIST_PUSH(&out.gaps, found);
        at += found.size;
        at += at < end ? take_letter(at, end, format, &out.letters) : 0;
    }
    return out;
}

static void put_letters(buffer *out, const sequence *letters, size_t from, size_t to, transcript_format format) {
    for (size_t i = from; i < to; i++) {
        const char *spelling = NULL;
        for (size_t e = 0; format == TRANSCRIPT_VTT && e < COUNT_OF(escapes); e++)
            spelling = escapes[e].letter == letters->items[i] ? escapes[e].spelling : spelling;
        if (spelling)
            buffer_puts(out, spelling);
        else
            buffer_put_letter(out, letters->items[i]);
    }
}

char *markup_strip(const char *text, size_t size, transcript_format format) {
    stripped old = strip(text, size, format);
    buffer spoken = {0};
    put_letters(&spoken, &old.letters, 0, old.letters.count, TRANSCRIPT_LINES);
    free(old.letters.items);
    free(old.gaps.items);
    return buffer_take(&spoken);
}

static bool interleave(const stripped *old, const sequence *new, transcript_format format, buffer *out) {
    size_t *places = sequence_align(&old->letters, new);
    places[0] = 0;
    places[old->letters.count] = new->count;
    size_t done = 0;
    bool fits = true;
    for (size_t i = 0; i < old->gaps.count && fits; i++) {
        const gap *next = &old->gaps.items[i];
        size_t place = places[next->place];
        fits = place >= done && (!next->is_space || (place < new->count && new->items[place] == ' '));
        put_letters(out, new, done, place, format);
        buffer_append(out, next->text, next->size);
        done = place + next->is_space;
    }
    put_letters(out, new, done, new->count, format);
    free(places);
    return fits;
}

char *markup_restore(const char *text, size_t size, transcript_format format, const char *spoken) {
    stripped old = strip(text, size, format);
    sequence new = letters_of(spoken);
    buffer out = {0};
    char *restored = interleave(&old, &new, format, &out) ? buffer_take(&out) : NULL;
    buffer_free(&out);
    free(new.items);
    free(old.letters.items);
    free(old.gaps.items);
    return restored;
}
