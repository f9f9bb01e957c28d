/* Changes one part of an input. JSON mostly stays JSON, since libFuzzer's own changes seldom get past the syntax. */
#include "fuzz.h"

#include "base/hash.h"

enum { ROOM = 256 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

typedef struct mutation {
    uint64_t seed;
    LIST(json_t *) containers;
} mutation;

static size_t below(mutation *self, size_t limit) { return random_next(&self->seed) % MAX(limit, 1); }

static json_t *one_of(mutation *self, const json_t *array) {
    return json_array_get(array, below(self, json_array_size(array)));
}

/* The string literals of the code under test. */
static json_t *some_word(mutation *self) {
    static json_t *words;
    words = words ? words : json_load_file(getenv("FUZZ_WORDS"), 0, NULL);
    return one_of(self, words);
}

static buffer mutated_bytes(const char *data, size_t size) {
    buffer out = {0};
    buffer_append(&out, data, size);
    buffer_reserve(&out, size + ROOM);
    buffer_resize(&out, LLVMFuzzerMutate((uint8_t *)out.data, size, 2 * size + ROOM));
    return out;
}

static void collect(mutation *self, json_t *value) {
    if (json_is_array(value) || json_is_object(value))
        LIST_PUSH(&self->containers, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        collect(self, json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        collect(self, json_object_iter_value(at));
}

static json_t *in_place_of(mutation *self, const json_t *old) {
    static json_t *odd;
    odd = odd ? odd
              : json_loads("[null, true, false, 0, 1, -1, 2, 0.5, 64, 2147483647, 4294967296, 9223372036854775807, "
                           "-9223372036854775808, 1e308, \"\", \"a\\u0000b\", [], {}, [[]], [{}], [\"a\"], [0]]",
                           JSON_ALLOW_NUL, NULL);
    size_t way = below(self, 8);
    if (way < 3 && json_is_string(old)) {
        buffer text = mutated_bytes(json_string_value(old), json_string_length(old));
        json_t *changed = json_from_bytes(text.data, text.size);
        buffer_free(&text);
        return changed;
    }
    if (way < 3 && json_is_integer(old))
        return json_integer((json_int_t)((uint64_t)json_integer_value(old) + below(self, 5) - 2));
    if (way == 3)
        return json_deep_copy(self->containers.items[below(self, self->containers.count)]);
    return json_deep_copy(way < 6 ? one_of(self, odd) : some_word(self));
}

static void change_array(mutation *self, json_t *array) {
    size_t index = below(self, json_array_size(array)), way = below(self, 4);
    if (way == 0)
        json_array_remove(array, index);
    else if (way == 1 || json_array_size(array) == 0)
        json_array_insert_new(array, index,
                              json_array_size(array) ? json_deep_copy(one_of(self, array)) : in_place_of(self, NULL));
    else
        json_array_set_new(array, index, in_place_of(self, json_array_get(array, index)));
}

static void change_object(mutation *self, json_t *object) {
    void *member = json_object_iter(object);
    for (size_t steps = below(self, json_object_size(object)); steps > 0; steps--)
        member = json_object_iter_next(object, member);
    size_t way = below(self, 6);
    if (!member || way < 2)
        json_object_set_new(object, json_string_value(some_word(self)), in_place_of(self, NULL));
    else if (way == 2)
        json_object_del(object, json_object_iter_key(member));
    else
        json_object_iter_set_new(object, member, in_place_of(self, json_object_iter_value(member)));
}

static buffer mutated_part(mutation *self, part given) {
    json_t *value = below(self, 8) ? part_json(given) : NULL;
    collect(self, value);
    buffer out = {0};
    if (self->containers.count) {
        json_t *chosen = self->containers.items[below(self, self->containers.count)];
        (json_is_array(chosen) ? change_array : change_object)(self, chosen);
        json_append_to(&out, value, JSON_COMPACT);
    } else {
        out = mutated_bytes(given.text, given.size);
    }
    free((void *)self->containers.items);
    json_decref(value);
    return out;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    mutation self = {.seed = seed};
    part parts[MOST_PARTS];
    size_t count = parts_split(data, size, parts), chosen = below(&self, count), other = below(&self, count);
    chosen = parts[other].size > parts[chosen].size ? other : chosen;
    buffer changed = mutated_part(&self, parts[chosen]), out = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_puts(&out, i ? PART_BREAK : "");
        buffer_append(&out, i == chosen ? changed.data : parts[i].text, i == chosen ? changed.size : parts[i].size);
    }
    size = MIN(out.size, capacity);
    memcpy(data, out.data, size);
    buffer_free(&out);
    buffer_free(&changed);
    parts_free(parts);
    return size;
}
