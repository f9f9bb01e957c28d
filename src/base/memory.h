/* Allocation for bookkeeping, which aborts when memory runs out. Check malloc yourself for model-sized blocks. */
#pragma once

#include "base/error.h"

#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#define KIB ((uint64_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define NEVER_NULL __attribute__((returns_nonnull))

NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xrealloc(void *block, size_t count, size_t size);
/* The copy is followed by a NUL. */
NEVER_NULL void *xmemdup(const void *data, size_t size);
/* NULL gives NULL. */
char *xstrdup(const char *text);
NEVER_NULL char *xformat(const char *format, ...) PRINTF_LIKE(1);

/* A growing array: start it zeroed, and free `items`. The macros evaluate `list` more than once. */
#define LIST(type)                                                                                                     \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count, capacity;                                                                                        \
    }
NEVER_NULL void *list_grown(void *items, size_t *capacity, size_t needed, size_t item_size);
#define LIST_RESERVE(list, extra)                                                                                      \
    ((list)->items = (__typeof__((list)->items))list_grown((void *)(list)->items, &(list)->capacity,                   \
                                                           (list)->count + (extra), sizeof *(list)->items))
#define LIST_PUSH(list, ...) (LIST_RESERVE(list, 1), (list)->items[(list)->count] = (__VA_ARGS__), (list)->count++)

/* Owns its strings. */
typedef LIST(char *) string_list;
void string_list_free(string_list *list);

void tokens_append(hearth_tokens *tokens, const hearth_token *items, size_t count);
/* How many leading tokens are equal, of the first `limit`. */
size_t tokens_shared(const hearth_token *a, const hearth_token *b, size_t limit);
