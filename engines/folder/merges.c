#include "folder/merges.h"

#include <string.h>

#define NOWHERE UINT32_MAX

hearth_token piece_id(const json_t *pieces, const char *spelling, size_t size) {
    const json_t *id = json_object_getn(pieces, spelling, size);
    return id ? (hearth_token)json_integer_value(id) : HEARTH_NO_TOKEN;
}

/* The pair's slot, or the free one where it would go. */
static merge *slot_of(const merge_table *table, hearth_token left, hearth_token right) {
    uint64_t pair = (uint64_t)(uint32_t)left << 32 | (uint32_t)right;
    for (size_t at = pair * 0x9E3779B97F4A7C15U >> 32;; at++) {
        merge *slot = &table->slots[at & table->mask];
        if (slot->rank == 0 || (slot->left == left && slot->right == right))
            return slot;
    }
}

/* Puts both spellings into `joined`, and returns the size of the left one; 0 for a malformed entry. */
static size_t read_pair(const json_t *entry, buffer *joined) {
    const char *left = json_string_value(json_is_array(entry) ? json_array_get(entry, 0) : entry);
    const char *space = left && json_is_string(entry) ? strchr(left, ' ') : NULL;
    const char *right = space ? space + 1 : json_string_value(json_array_get(entry, 1));
    if (!left || !right)
        return 0;
    size_t left_size = space ? (size_t)(space - left) : strlen(left);
    buffer_resize(joined, 0);
    buffer_append(joined, left, left_size);
    buffer_puts(joined, right);
    return left_size;
}

bool merges_read(merge_table *table, const json_t *pieces, const json_t *merges) {
    size_t slots = 2;
    while (slots < 2 * json_array_size(merges))
        slots *= 2;
    *table = (merge_table){.slots = xcalloc(slots, sizeof(merge)), .mask = slots - 1};
    buffer text = {0};
    bool agrees = json_is_array(merges);
    for (size_t i = 0; agrees && i < json_array_size(merges); i++) {
        size_t left_size = read_pair(json_array_get(merges, i), &text);
        const char *joined = buffer_text(&text);
        merge next = {piece_id(pieces, joined, left_size), piece_id(pieces, joined + left_size, text.size - left_size),
                      piece_id(pieces, joined, text.size), (uint32_t)i + 1};
        agrees = left_size > 0 && next.left >= 0 && next.right >= 0 && next.joined >= 0;
        *slot_of(table, next.left, next.right) = next;
    }
    buffer_free(&text);
    return agrees;
}

void merges_free(merge_table *table) {
    free(table->slots);
    free(table->heap.items);
    free(table->links.items);
}

static bool goes_first(merge_candidate a, merge_candidate b) {
    return a.rank != b.rank ? a.rank < b.rank : a.at < b.at;
}

/* The merge of the token at `at` with the next one; its rank is 0 if there is none. */
static merge merge_at(const merge_table *table, const hearth_token *tokens, uint32_t at) {
    uint32_t after = at == NOWHERE ? NOWHERE : table->links.items[at].after;
    return after == NOWHERE ? (merge){0} : *slot_of(table, tokens[at], tokens[after]);
}

static void offer(merge_table *table, const hearth_token *tokens, uint32_t at) {
    merge_candidate candidate = {merge_at(table, tokens, at).rank, at};
    if (candidate.rank == 0)
        return;
    size_t place = LIST_PUSH(&table->heap, candidate);
    merge_candidate *heap = table->heap.items;
    for (; place > 0 && goes_first(candidate, heap[(place - 1) / 2]); place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = candidate;
}

static merge_candidate take_first(merge_table *table) {
    merge_candidate *heap = table->heap.items;
    size_t count = --table->heap.count, place = 0;
    merge_candidate first = heap[0], last = heap[count];
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && goes_first(heap[child + 1], heap[child]);
        if (!goes_first(heap[child], last))
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    return first;
}

size_t merges_apply(merge_table *table, hearth_token *tokens, size_t count) {
    if (count < 2)
        return count;
    LIST_RESERVE(&table->links, count);
    merge_link *links = table->links.items;
    for (uint32_t at = 0; at < count; at++)
        links[at] = (merge_link){at > 0 ? at - 1 : NOWHERE, at + 1 < count ? at + 1 : NOWHERE};
    for (uint32_t at = 0; at < count; at++)
        offer(table, tokens, at);

    while (table->heap.count > 0) {
        merge_candidate candidate = take_first(table);
        uint32_t at = candidate.at;
        merge found = merge_at(table, tokens, at);
        if (found.rank != candidate.rank) /* one of the two has been merged since */
            continue;
        uint32_t gone = links[at].after;
        tokens[at] = found.joined;
        links[at].after = links[gone].after;
        if (links[gone].after != NOWHERE)
            links[links[gone].after].before = at;
        links[gone].after = NOWHERE;
        offer(table, tokens, links[at].before);
        offer(table, tokens, at);
    }
    size_t left = 0;
    for (uint32_t at = 0; at != NOWHERE; at = links[at].after)
        tokens[left++] = tokens[at];
    return left;
}
