#include "workspace/index/terms.h"

#include <string.h>
#include <xxhash.h>

enum { LONGEST_IDENTIFIER = 96, MOST_IN_NAMES = 31 };

static bool is_upper(char byte) { return byte >= 'A' && byte <= 'Z'; }
static bool is_lower(char byte) { return (byte >= 'a' && byte <= 'z') || (unsigned char)byte >= 0x80; }
static bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
static bool is_letter(char byte) { return is_lower(byte) || is_upper(byte) || is_digit(byte); }
/* Starts a character from U+3000 on: scripts that put no space between words. */
static bool is_ideograph(char byte) { return (unsigned char)byte >= 0xE3; }

static bool ends_in(const char *word, size_t size, const char *ending) {
    size_t length = strlen(ending);
    return size >= length + 3 && memcmp(word + size - length, ending, length) == 0;
}

/* Cuts English endings, so that handle, handles, handled, handler and handling agree. */
static size_t stem_size(const char *word, size_t size) {
    if (ends_in(word, size, "s") && word[size - 2] != 's' && word[size - 2] != 'u')
        size--;
    if (ends_in(word, size, "ing") || (size > 6 && ends_in(word, size, "ion")))
        size -= 3;
    else if (ends_in(word, size, "ed") || (size > 5 && (ends_in(word, size, "er") || ends_in(word, size, "or"))))
        size -= 2;
    else if (ends_in(word, size, "e"))
        size--;
    if (ends_in(word, size, "y") || ends_in(word, size, "i") || (size > 3 && word[size - 1] == word[size - 2]))
        size--;
    return size;
}

static uint32_t hash_word(const char *word, size_t size) { return (uint32_t)XXH3_64bits(word, stem_size(word, size)); }

static char lowered(char byte) { return is_upper(byte) ? (char)(byte - 'A' + 'a') : byte; }

uint32_t term_of(const char *text, size_t size) {
    char letters[LONGEST_IDENTIFIER];
    size_t count = 0;
    for (size_t i = 0; i < size && count < sizeof letters; i++)
        if (is_letter(text[i]))
            letters[count++] = lowered(text[i]);
    return hash_word(letters, count);
}

static bool starts_word(const char *text, size_t at, size_t size) {
    if (at == 0 || text[at - 1] == '_' || is_ideograph(text[at]))
        return true;
    /* HTTPServer has two words, and URLs one. */
    return is_upper(text[at]) &&
           (!is_upper(text[at - 1]) || (at + 2 < size && is_lower(text[at + 1]) && is_lower(text[at + 2])));
}

static void split_identifier(const char *text, size_t size, term_fn take, void *context) {
    char letters[LONGEST_IDENTIFIER];
    uint8_t starts[LONGEST_IDENTIFIER + 1];
    size_t count = 0;
    size_t words = 0;
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '_')
            continue;
        if (starts_word(text, i, size))
            starts[words++] = (uint8_t)count;
        letters[count++] = lowered(text[i]);
    }
    starts[words] = (uint8_t)count;
    for (size_t i = 0; i < words; i++) {
        const char *word = letters + starts[i];
        size_t length = (size_t)(starts[i + 1] - starts[i]);
        if (length > 1)
            take(hash_word(word, length), words == 1 ? TERM_WORD | TERM_WHOLE : TERM_WORD, word, length, context);
        if (words > 2 && i + 1 < words) {
            length = (size_t)(starts[i + 2] - starts[i]);
            take(hash_word(word, length), 0, word, length, context);
        }
    }
    if (words > 1)
        take(hash_word(letters, count), TERM_WHOLE, letters, count, context);
}

void terms_each(const char *text, size_t size, term_fn take, void *context) {
    for (size_t at = 0; at < size; at++) {
        size_t start = at;
        while (at < size && (is_letter(text[at]) || text[at] == '_'))
            at++;
        /* Long numbers and encoded data would swell the index, and nobody searches for them. */
        bool is_data = at - start > (start < size && is_digit(text[start]) ? 5 : LONGEST_IDENTIFIER);
        if (at - start > 1 && !is_data)
            split_identifier(text + start, at - start, take, context);
    }
}

/* A table addressed by a hash's top bits, in which 0 marks a free slot. */
typedef struct counter {
    term *slots;
    size_t capacity, count;
    uint32_t words;
} counter;

static term *slot_in(term *slots, size_t capacity, uint32_t hash) {
    size_t at = (size_t)(((uint64_t)hash * capacity) >> 32);
    while (slots[at].hash && slots[at].hash != hash)
        at = (at + 1) & (capacity - 1);
    return &slots[at];
}

static term *counted(counter *table, uint32_t hash) {
    if (2 * table->count >= table->capacity) {
        size_t capacity = MAX(4 * table->capacity, 64);
        term *slots = xcalloc(capacity, sizeof *slots);
        for (size_t i = 0; i < table->capacity; i++)
            if (table->slots[i].hash)
                *slot_in(slots, capacity, table->slots[i].hash) = table->slots[i];
        free(table->slots);
        table->slots = slots;
        table->capacity = capacity;
    }
    term *slot = slot_in(table->slots, table->capacity, hash);
    table->count += slot->hash == 0;
    slot->hash = hash;
    return slot;
}

static void count_use(uint32_t hash, unsigned kind, const char *text, size_t size, void *context) {
    (void)text, (void)size;
    counter *table = context;
    term *entry = counted(table, hash);
    entry->uses += entry->uses < UINT8_MAX;
    entry->is_used |= (kind & TERM_WHOLE) != 0;
    table->words += (kind & TERM_WORD) != 0;
}

static void count_name(uint32_t hash, unsigned kind, const char *text, size_t size, void *context) {
    (void)text, (void)size;
    term *entry = counted(context, hash);
    entry->in_names += entry->in_names < MOST_IN_NAMES;
    entry->is_word |= (kind & TERM_WORD) != 0;
    entry->is_defined |= (kind & TERM_WHOLE) != 0;
}

static int by_hash(const void *left, const void *right) {
    uint32_t a = ((const term *)left)->hash;
    uint32_t b = ((const term *)right)->hash;
    return (a > b) - (a < b);
}

term_vector terms_count(const char *text, size_t size, const char *names, size_t names_size) {
    counter table = {0};
    terms_each(text, size, count_use, &table);
    terms_each(names, names_size, count_name, &table);
    term_vector terms = {.items = xcalloc(table.count + 1, sizeof(term)), .words = table.words};
    for (size_t i = 0; i < table.capacity; i++)
        if (table.slots[i].hash)
            terms.items[terms.count++] = table.slots[i];
    qsort(terms.items, terms.count, sizeof(term), by_hash);
    free(table.slots);
    return terms;
}
