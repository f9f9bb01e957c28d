#include "session/private.h"

struct markup {
    const char *bytes;
    size_t size;
    hearth_token token;
};

static int compare_markup(const void *left, const void *right) {
    const struct markup *a = left;
    const struct markup *b = right;
    int order = memcmp(a->bytes, b->bytes, MIN(a->size, b->size));
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

/* Added tokens also stand for runs of white space and for plain words, which are text wherever they appear. */
static bool is_markup(const char *bytes, size_t size, unsigned flags) {
    bool bracketed =
        size > 2 && ((bytes[0] == '<' && bytes[size - 1] == '>') || (bytes[0] == '[' && bytes[size - 1] == ']'));
    return (flags & HEARTH_TOKEN_CONTROL && size > 1) || (flags & HEARTH_TOKEN_ADDED && bracketed);
}

void vocabulary_read(vocabulary *words, const hearth_engine *engine, hearth_engine_model *model, size_t size) {
    words->size = size;
    words->starts = xcalloc(size + 1, sizeof *words->starts);
    words->flags = xcalloc(size, sizeof *words->flags);
    for (size_t token = 0; token < size; token++) {
        size_t length = 0;
        unsigned flags = 0;
        const char *bytes = engine->token_bytes(model, (hearth_token)token, &length, &flags);
        buffer_append(&words->bytes, bytes, length);
        words->starts[token + 1] = (uint32_t)words->bytes.size;
        words->flags[token] = (uint8_t)flags;
    }
    for (size_t token = 0; token < size; token++) {
        struct markup found = {words->bytes.data + words->starts[token],
                               words->starts[token + 1] - words->starts[token], (hearth_token)token};
        if (!is_markup(found.bytes, found.size, words->flags[token]))
            continue;
        LIST_PUSH(&words->markup, found);
        words->starts_markup[(unsigned char)found.bytes[0]] = true;
    }
    if (words->markup.count)
        qsort(words->markup.items, words->markup.count, sizeof(struct markup), compare_markup);
}

void vocabulary_free(vocabulary *words) {
    buffer_free(&words->bytes);
    free(words->starts);
    free(words->flags);
    free(words->markup.items);
}

const char *hearth_token_bytes(const hearth_model *model, hearth_token token, size_t *size) {
    const vocabulary *words = &model->vocabulary;
    bool known = token >= 0 && (size_t)token < words->size;
    *size = known ? words->starts[token + 1] - words->starts[token] : 0;
    return known ? words->bytes.data + words->starts[token] : NULL;
}

unsigned model_token_flags(const hearth_model *model, hearth_token token) {
    return token >= 0 && (size_t)token < model->vocabulary.size ? model->vocabulary.flags[token] : 0;
}

/* Within [low, high), whose spellings agree before `depth`, the first whose byte there is at least `byte`. */
static size_t first_from(const struct markup *sorted, size_t low, size_t high, size_t depth, unsigned byte) {
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sorted[middle].size <= depth || (unsigned char)sorted[middle].bytes[depth] < byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct markup *longest_markup_at(const vocabulary *words, const char *text, size_t size) {
    const struct markup *sorted = words->markup.items;
    const struct markup *longest = NULL;
    size_t low = 0;
    size_t high = words->markup.count;
    for (size_t depth = 0; depth < size && low < high; depth++) {
        low = first_from(sorted, low, high, depth, (unsigned char)text[depth]);
        high = first_from(sorted, low, high, depth, (unsigned char)text[depth] + 1U);
        if (low < high && sorted[low].size == depth + 1)
            longest = &sorted[low];
    }
    return longest;
}

hearth_token model_find_markup(const hearth_model *model, const char *text, size_t size, text_range *found) {
    const vocabulary *words = &model->vocabulary;
    for (size_t at = 0; at < size; at++) {
        const struct markup *here =
            words->starts_markup[(unsigned char)text[at]] ? longest_markup_at(words, text + at, size - at) : NULL;
        if (here) {
            *found = (text_range){at, at + here->size};
            return here->token;
        }
    }
    return HEARTH_NO_TOKEN;
}
