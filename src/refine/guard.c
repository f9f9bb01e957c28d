#include "refine/guard.h"

#include "base/text.h"
#include "refine/letters.h"

#include <unicode/uchar.h>

/* The lists are English. In other languages only the checks that need no list apply. */
static const char *const explanations[] = {"here is",     "heres",    "corrected", "correction", "transcript",
                                           "punctuation", "sentence", "as an ai",  "i cannot",   "sorry",
                                           "no changes",  "note",     "sure",      "output"};
static const char number_words[] =
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion trillion "
    "half dozen first second third fourth fifth sixth seventh eighth ninth tenth";
static const char negations[] = "not never cannot cant wont dont doesnt didnt isnt arent wasnt werent hasnt havent "
                                "hadnt couldnt shouldnt wouldnt mustnt nobody nothing none neither nor";
/* A capital on one of these starts a sentence, and makes no name. */
static const char common_words[] = "a an and the i it its is in if of our are or there their theyre then than to too "
                                   "we were where wear whos whose your youre you no know now here hear right write "
                                   "which wait weight weather whether by buy so this these that would wood";

typedef struct word {
    char *folded;
    bool has_capital, is_inside_sentence;
} word;

typedef LIST(word) word_list;

typedef struct comparison {
    word_list original, proposed, before, after, glossary;
} comparison;

static bool is_among(UChar32 letter, const char *letters) {
    buffer spelled = {0};
    buffer_put_letter(&spelled, (uint64_t)letter);
    bool found = strstr(letters, spelled.data) != NULL;
    buffer_free(&spelled);
    return found;
}

static bool is_word_letter(UChar32 letter) {
    return (U_GET_GC_MASK(letter) & (U_GC_L_MASK | U_GC_M_MASK | U_GC_N_MASK)) != 0;
}

/* Apostrophes are dropped, so that "dont" and "don't" are one word. Text without small letters shows no capitals. */
static word_list split_words(const char *text) {
    sequence letters = letters_of(text);
    LIST_PUSH(&letters, ' ');
    bool has_small = false;
    for (size_t i = 0; i < letters.count; i++)
        has_small |= u_islower((UChar32)letters.items[i]);
    word_list words = {0};
    buffer folded = {0};
    word next = {0};
    for (size_t i = 0; i < letters.count; i++) {
        UChar32 letter = (UChar32)letters.items[i];
        if (is_word_letter(letter)) {
            buffer_put_letter(&folded, (uint64_t)u_tolower(letter));
            next.has_capital |= has_small && u_isupper(letter);
        } else if (folded.size && !is_among(letter, "'’")) {
            next.folded = buffer_take(&folded);
            LIST_PUSH(&words, next);
            next = (word){.is_inside_sentence = letter == ' ' || letter == ','};
        }
    }
    free(letters.items);
    return words;
}

static void free_words(word_list *words) {
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i].folded);
    free(words->items);
}

static size_t count_word(const word_list *words, const char *folded) {
    size_t count = 0;
    for (size_t i = 0; i < words->count; i++)
        count += text_equals(words->items[i].folded, folded);
    return count;
}

static bool has_phrase(const char *text, const char *phrase) {
    for (const char *at = strstr(text, phrase); at; at = strstr(at + 1, phrase))
        if ((at == text || at[-1] == ' ') && strchr(" ", at[strlen(phrase)]))
            return true;
    return false;
}

static bool explains(const char *original, const char *proposed) {
    for (size_t i = 0; strlen(proposed) > strlen(original) + 2 && i < COUNT_OF(explanations); i++)
        if (has_phrase(proposed, explanations[i]) && !has_phrase(original, explanations[i]))
            return true;
    return false;
}

typedef bool (*letter_test)(const sequence *letters, size_t index);

/* Whatever is neither a word nor a sentence's punctuation: quotes, brackets, stars, line breaks, currency signs. */
static bool is_symbol(const sequence *letters, size_t index) {
    UChar32 letter = (UChar32)letters->items[index];
    bool is_bullet = index == 0 && is_among(letter, "-–—");
    return is_bullet || (!is_word_letter(letter) && !is_among(letter, " .,!?;:'’-–—…¿¡。、，！？；：،؟।"));
}

static bool is_digit_at(const sequence *letters, size_t index) {
    return index < letters->count && u_isdigit((UChar32)letters->items[index]);
}

/* Digits, a sign or a point before them, and what stands between two of them. */
static bool is_of_number(const sequence *letters, size_t index) {
    bool is_between = index > 0 && is_digit_at(letters, index - 1);
    return is_digit_at(letters, index) ||
           (is_digit_at(letters, index + 1) && (is_between || is_among((UChar32)letters->items[index], "-.")));
}

static char *letters_that(const char *text, letter_test passes, const char *after_run) {
    sequence letters = letters_of(text);
    buffer kept = {0};
    for (size_t i = 0; i < letters.count; i++) {
        if (!passes(&letters, i))
            continue;
        buffer_put_letter(&kept, letters.items[i]);
        buffer_puts(&kept, i + 1 == letters.count || !passes(&letters, i + 1) ? after_run : "");
    }
    free(letters.items);
    return buffer_take(&kept);
}

static bool letters_differ(const guard_case *given, letter_test passes, const char *after_run) {
    char *original = letters_that(given->original, passes, after_run);
    char *proposed = letters_that(given->proposed, passes, after_run);
    bool differ = !text_equals(original, proposed);
    free(original);
    free(proposed);
    return differ;
}

static size_t next_listed(const word_list *words, size_t from, const char *list) {
    while (from < words->count && !has_phrase(list, words->items[from].folded))
        from++;
    return from;
}

static bool listed_words_differ(const comparison *words, const char *list) {
    for (size_t i = 0, j = 0;; i++, j++) {
        i = next_listed(&words->original, i, list);
        j = next_listed(&words->proposed, j, list);
        if (i == words->original.count || j == words->proposed.count)
            return i < words->original.count || j < words->proposed.count;
        if (!text_equals(words->original.items[i].folded, words->proposed.items[j].folded))
            return true;
    }
}

static bool is_gained(const comparison *words, const char *folded) {
    return count_word(&words->proposed, folded) > count_word(&words->original, folded);
}

/* Two gained words that stand together in the neighbour, or one that is added on the side where it touches. */
static bool leaks(const comparison *words, const word_list *neighbour, bool is_before) {
    const word_list *proposed = &words->proposed;
    if (neighbour->count == 0 || proposed->count == 0)
        return false;
    const char *edge = proposed->items[is_before ? 0 : proposed->count - 1].folded;
    if (proposed->count > words->original.count && is_gained(words, edge) &&
        text_equals(edge, neighbour->items[is_before ? neighbour->count - 1 : 0].folded))
        return true;
    for (const word *pair = proposed->items; pair + 1 < proposed->items + proposed->count; pair++) {
        bool are_new = is_gained(words, pair[0].folded) && is_gained(words, pair[1].folded);
        for (size_t i = 0; are_new && i + 1 < neighbour->count; i++)
            if (text_equals(pair[0].folded, neighbour->items[i].folded) &&
                text_equals(pair[1].folded, neighbour->items[i + 1].folded))
                return true;
    }
    return false;
}

static bool is_name(const word *given) { return given->has_capital && !has_phrase(common_words, given->folded); }

static bool became_term(const comparison *words, const char *folded) {
    for (size_t i = 0; i < words->proposed.count; i++) {
        const char *term = words->proposed.items[i].folded;
        if (count_word(&words->glossary, term) && is_gained(words, term) &&
            (strstr(term, folded) || 2 * letter_distance(term, folded) <= strlen(term)))
            return true;
    }
    return false;
}

static bool keeps_capital(const word_list *proposed, const word *name) {
    for (size_t i = 0; i < proposed->count; i++)
        if (proposed->items[i].has_capital && text_equals(proposed->items[i].folded, name->folded))
            return true;
    return false;
}

static bool changes_name(const comparison *words) {
    for (size_t i = 0; i < words->original.count; i++) {
        const word *old = &words->original.items[i];
        bool is_lost = count_word(&words->proposed, old->folded) < count_word(&words->original, old->folded);
        if (is_lost && count_word(&words->glossary, old->folded))
            return true;
        if (is_name(old) && (is_lost ? !became_term(words, old->folded)
                                     : old->is_inside_sentence && !keeps_capital(&words->proposed, old)))
            return true;
    }
    for (size_t i = 0; i < words->proposed.count; i++) {
        const word *new = &words->proposed.items[i];
        if (is_name(new) && is_gained(words, new->folded) && !count_word(&words->glossary, new->folded))
            return true;
    }
    return false;
}

static size_t letter_count(const char *text) {
    sequence letters = letters_of(text);
    free(letters.items);
    return letters.count;
}

/* `original` and `proposed` are folded. */
static rejection first_objection(const guard_case *given, const comparison *words, const char *original,
                                 const char *proposed) {
    size_t had = letter_count(original), has = letter_count(proposed);
    size_t written = letter_count(given->proposed);
    if (explains(original, proposed))
        return REJECTED_EXPLAINS;
    if (letters_differ(given, is_symbol, ""))
        return REJECTED_FORMAT;
    if (leaks(words, &words->before, true) || leaks(words, &words->after, false))
        return REJECTED_NEIGHBOUR;
    if (has == 0 || MAX(had, has) - MIN(had, has) > MAX(2, had / 8) ||
        written > letter_count(given->original) * 5 / 4 + 4)
        return REJECTED_LENGTH;
    if (letters_differ(given, is_of_number, " ") || listed_words_differ(words, number_words))
        return REJECTED_NUMBER;
    if (listed_words_differ(words, negations))
        return REJECTED_NEGATION;
    if (letter_distance(original, proposed) > MAX(MIN(2, had / 2), had / 8))
        return REJECTED_DISTANCE;
    return changes_name(words) ? REJECTED_NAME : REJECTED_NOT;
}

rejection guard_check(const guard_case *given) {
    if (text_equals(given->original, given->proposed))
        return REJECTED_NOT;
    comparison words = {split_words(given->original), split_words(given->proposed), split_words(given->before),
                        split_words(given->after), split_words(given->glossary)};
    char *original = text_folded(given->original), *proposed = text_folded(given->proposed);
    rejection reason = first_objection(given, &words, original, proposed);
    free(original);
    free(proposed);
    word_list *lists[] = {&words.original, &words.proposed, &words.before, &words.after, &words.glossary};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free_words(lists[i]);
    return reason;
}

const char *rejection_name(rejection reason) {
    static const char *const names[REJECTION_KINDS] = {"none",   "explanation", "format",   "neighbour", "length",
                                                       "number", "negation",    "distance", "name",      "too_long"};
    return names[reason];
}
