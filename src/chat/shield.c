#include "chat/shield.h"

#include "base/text.h"
#include "base/utf8.h"

#include <ctype.h>
#include <stdio.h>

/* A sign is U+13000 plus a code. Codes below 128 stand for that ASCII character. */
enum { SIGN_ESCAPE = 128, SIGN_CUT, SIGN_PLACE, SIGN_DIGIT = 192, SIGN_COUNT = 256, NO_SIGN = -1 };
enum { SIGN_SIZE = 4, SIGN_LEAD = 0xF0, PLACE_DIGITS = 4, MAX_NAME_SIZE = 64 };

static void put_sign(buffer *out, unsigned code) {
    const unsigned char bytes[] = {SIGN_LEAD, 0x93, 0x80 | code >> 6, 0x80 | (code & 63)};
    buffer_append(out, bytes, sizeof bytes);
}

static int sign_at(const char *text, size_t size) {
    uint32_t code = 0;
    if (size == 0 || (unsigned char)*text != SIGN_LEAD || utf8_decode(text, size, &code) == 0)
        return NO_SIGN;
    return code >= 0x13000 && code < 0x13000 + SIGN_COUNT ? (int)(code - 0x13000) : NO_SIGN;
}

static size_t character_size(const char *text, size_t size) {
    size_t length = utf8_decode(text, size, NULL);
    return length ? length : 1;
}

/* Letters and spaces cannot be swapped: templates look at them. */
static bool add_edge(shield *guard, unsigned char byte) {
    bool usable = byte >= 128 || (ispunct(byte) && byte != '_');
    guard->is_edge[byte] |= usable;
    return usable;
}

void shield_init(shield *guard, const hearth_model *model) {
    *guard = (shield){.model = model};
    for (hearth_token token = 0; token < (hearth_token)model_info(model)->vocab_size; token++) {
        if (!(model_token_flags(model, token) & (HEARTH_TOKEN_CONTROL | HEARTH_TOKEN_ADDED)))
            continue;
        size_t size = 0;
        const char *spelling = hearth_token_bytes(model, token, &size);
        text_range found;
        if (size == 0 || model_find_markup(model, spelling, size, &found) != token)
            continue;
        size_t last = size - 1;
        while (last > 0 && (spelling[last] & 0xC0) == 0x80)
            last--;
        bool starts = add_edge(guard, (unsigned char)spelling[0]);
        bool ends = add_edge(guard, (unsigned char)spelling[last]);
        guard->has_bare_markup |= !starts && !ends;
    }
}

/* Returns the size of the character. */
static size_t put_stand_in(buffer *out, const char *text, size_t size) {
    if ((unsigned char)*text < 128) {
        put_sign(out, (unsigned char)*text);
        return 1;
    }
    size_t length = character_size(text, size);
    put_sign(out, SIGN_ESCAPE);
    buffer_append(out, text, length);
    return length;
}

static void swap_edges(const shield *guard, buffer *out, const char *text, size_t size) {
    size_t copied = 0;
    for (size_t at = 0; at < size; at++) {
        unsigned char byte = (unsigned char)text[at];
        if (!guard->is_edge[byte] && (byte != SIGN_LEAD || sign_at(text + at, size - at) == NO_SIGN))
            continue;
        buffer_append(out, text + copied, at - copied);
        copied = at + put_stand_in(out, text + at, size - at);
        at = copied - 1;
    }
    buffer_append(out, text + copied, size - copied);
}

void shield_append(const shield *guard, buffer *out, const char *text, size_t size) {
    text_range found;
    while (guard->has_bare_markup && model_find_markup(guard->model, text, size, &found) != HEARTH_NO_TOKEN) {
        swap_edges(guard, out, text, found.start);
        size_t done = found.start + put_stand_in(out, text + found.start, size - found.start);
        text += done;
        size -= done;
    }
    swap_edges(guard, out, text, size);
}

/* Some templates write a schema's key between brackets of their own, which makes <think> of "think". */
static bool is_markup_in_brackets(const shield *guard, const char *text, size_t size) {
    if (size == 0 || size > MAX_NAME_SIZE)
        return false;
    char tags[3 * MAX_NAME_SIZE + 16];
    int width = (int)size;
    int length = snprintf(tags, sizeof tags, "<%.*s></%.*s>[%.*s]", width, text, width, text, width, text);
    text_range found;
    return model_find_markup(guard->model, tags, (size_t)length, &found) != HEARTH_NO_TOKEN;
}

static buffer shielded_name(const shield *guard, const char *text, size_t size) {
    buffer out = {0};
    size_t done = is_markup_in_brackets(guard, text, size) ? put_stand_in(&out, text, size) : 0;
    shield_append(guard, &out, text + done, size - done);
    return out;
}

json_t *shield_json(const shield *guard, const json_t *value) {
    json_t *copy, *item;
    if (json_is_string(value)) {
        buffer text = shielded_name(guard, json_string_value(value), json_string_length(value));
        copy = json_stringn_nocheck(buffer_text(&text), text.size);
        buffer_free(&text);
    } else if (json_is_array(value)) {
        copy = json_array();
        size_t index;
        json_array_foreach (value, index, item)
            json_array_append_new(copy, shield_json(guard, item));
    } else if (json_is_object(value)) {
        copy = json_object();
        const char *key;
        json_object_foreach ((json_t *)value, key, item) {
            buffer name = shielded_name(guard, key, strlen(key));
            json_object_set_new_nocheck(copy, buffer_text(&name), shield_json(guard, item));
            buffer_free(&name);
        }
    } else {
        copy = json_deep_copy(value);
    }
    return copy;
}

void shield_put_cut(buffer *out) { put_sign(out, SIGN_CUT); }

void shield_put_place(buffer *out, size_t number) {
    put_sign(out, SIGN_PLACE);
    for (int digit = PLACE_DIGITS - 1; digit >= 0; digit--)
        put_sign(out, SIGN_DIGIT + (number >> 6 * digit & 63));
}

/* SIZE_MAX where the template cut the number short. */
static size_t place_number(const char *digits, const char *end) {
    size_t number = 0;
    for (int count = 0; count < PLACE_DIGITS; count++, digits += SIGN_SIZE) {
        int sign = sign_at(digits, (size_t)(end - digits));
        if (sign < SIGN_DIGIT)
            return SIZE_MAX;
        number = number << 6 | (size_t)(sign - SIGN_DIGIT);
    }
    return number;
}

static void append_literal(unshielded *out, const char *text, size_t size) {
    LIST_PUSH(&out->literal, (text_range){out->text.size, out->text.size + size});
    buffer_append(&out->text, text, size);
}

void shield_remove(const buffer *shielded, unshielded *out, size_t *places, size_t place_count) {
    const char *at = buffer_text(shielded), *end = at + shielded->size;
    while (at < end && !out->was_cut) {
        int sign = sign_at(at, (size_t)(end - at));
        if (sign == NO_SIGN) {
            const char *next = memchr(at + 1, SIGN_LEAD, (size_t)(end - at - 1));
            next = next ? next : end;
            buffer_append(&out->text, at, (size_t)(next - at));
            at = next;
            continue;
        }
        at += SIGN_SIZE;
        if (sign < SIGN_ESCAPE) {
            append_literal(out, &(char){(char)sign}, 1);
        } else if (sign == SIGN_ESCAPE && at < end) {
            size_t length = character_size(at, (size_t)(end - at));
            append_literal(out, at, length);
            at += length;
        } else if (sign == SIGN_PLACE) {
            size_t number = place_number(at, end);
            if (number < place_count)
                places[number] = out->text.size;
        }
        out->was_cut = sign == SIGN_CUT;
    }
}

void unshielded_free(unshielded *out) {
    buffer_free(&out->text);
    free(out->literal.items);
    *out = (unshielded){0};
}
