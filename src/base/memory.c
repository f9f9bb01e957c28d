#include "base/memory.h"

#include "base/buffer.h"

#include <stdio.h>
#include <string.h>

static void *or_abort(void *block) {
    if (!block) {
        fputs("hearth: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *xcalloc(size_t count, size_t size) { return or_abort(calloc(MAX(count, 1), MAX(size, 1))); }

void *xrealloc(void *block, size_t count, size_t size) {
    size_t bytes = 0;
    return or_abort(__builtin_mul_overflow(count, size, &bytes) ? NULL : realloc(block, MAX(bytes, 1)));
}

void *xmemdup(const void *data, size_t size) {
    char *copy = xrealloc(NULL, size + 1, 1);
    if (size)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

char *xstrdup(const char *text) { return text ? xmemdup(text, strlen(text)) : NULL; }

char *xformat(const char *format, ...) {
    buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    return buffer_take(&text);
}

void *list_grown(void *items, size_t *capacity, size_t needed, size_t item_size) {
    if (items && needed <= *capacity)
        return items;
    *capacity = MAX(needed, *capacity * 2 + 8);
    return xrealloc(items, *capacity, item_size);
}

void string_list_free(string_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free((void *)list->items);
    *list = (string_list){0};
}

void tokens_append(hearth_tokens *tokens, const hearth_token *items, size_t count) {
    LIST_RESERVE(tokens, count);
    if (count)
        memcpy(tokens->items + tokens->count, items, count * sizeof *items);
    tokens->count += count;
}

size_t tokens_shared(const hearth_token *a, const hearth_token *b, size_t limit) {
    size_t shared = 0;
    while (shared < limit && a[shared] == b[shared])
        shared++;
    return shared;
}

void hearth_tokens_free(hearth_tokens *tokens) {
    free(tokens->items);
    *tokens = (hearth_tokens){0};
}
