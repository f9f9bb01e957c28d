#include "base/json_fast.h"

#include "base/utf8.h"

#include <ctype.h>
#include <string.h>

#define MAX_DEPTH 128

static const char escaped[] = "\"\\\n\t\r\b\f/", escape_letters[] = "\"\\ntrbf/";

static bool is_plain(char byte) { return byte != '"' && byte != '\\' && (unsigned char)byte >= ' '; }

static size_t plain_size(const char *at, const char *end) {
    const char *start = at;
    while (at < end && is_plain(*at))
        at++;
    return (size_t)(at - start);
}

/* ---- Writing ---- */

static void append_string(buffer *out, const char *at, size_t size) {
    buffer_putc(out, '"');
    for (const char *end = at + size; at < end; at++) {
        size_t run = plain_size(at, end);
        buffer_append(out, at, run);
        if ((at += run) == end)
            break;
        const char *known = *at ? strchr(escaped, *at) : NULL;
        if (known)
            buffer_append(out, (char[]){'\\', escape_letters[known - escaped]}, 2);
        else
            buffer_format(out, "\\u%04X", (unsigned)*at);
    }
    buffer_putc(out, '"');
}

static void append_members(buffer *out, json_t *object) {
    void *first = json_object_iter(object);
    for (void *at = first; at; at = json_object_iter_next(object, at)) {
        buffer_puts(out, at == first ? "" : ",");
        append_string(out, json_object_iter_key(at), json_object_iter_key_len(at));
        buffer_putc(out, ':');
        json_fast_append(out, json_object_iter_value(at));
    }
}

void json_fast_append(buffer *out, const json_t *value) {
    char scalar[64];
    if (json_is_string(value)) {
        append_string(out, json_string_value(value), json_string_length(value));
    } else if (json_is_object(value)) {
        buffer_putc(out, '{');
        append_members(out, (json_t *)value);
        buffer_putc(out, '}');
    } else if (json_is_array(value)) {
        buffer_putc(out, '[');
        for (size_t i = 0; i < json_array_size(value); i++) {
            buffer_puts(out, i ? "," : "");
            json_fast_append(out, json_array_get(value, i));
        }
        buffer_putc(out, ']');
    } else {
        buffer_append(out, scalar, json_dumpb(value, scalar, sizeof scalar, JSON_ENCODE_ANY));
    }
}

/* ---- Reading ---- */

typedef struct reader {
    const char *at, *end;
    buffer text;
} reader;

static void skip_space(reader *in) {
    while (in->at < in->end && (*in->at == ' ' || *in->at == '\n' || *in->at == '\r' || *in->at == '\t'))
        in->at++;
}

static bool takes(reader *in, char byte) {
    skip_space(in);
    bool found = in->at < in->end && *in->at == byte;
    in->at += found;
    return found;
}

static json_t *load_with_jansson(const char *text, size_t size) {
    return json_loadb(text, size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

/* A run of \uXXXX, so that surrogate pairs stay together. */
static bool read_code_units(reader *in) {
    const char *start = in->at;
    while (in->end - in->at >= 6 && in->at[0] == '\\' && in->at[1] == 'u')
        in->at += 6;
    buffer quoted = {0};
    buffer_putc(&quoted, '"');
    buffer_append(&quoted, start, (size_t)(in->at - start));
    buffer_putc(&quoted, '"');
    json_t *decoded = load_with_jansson(quoted.data, quoted.size);
    size_t size = json_string_length(decoded);
    if (size)
        buffer_append(&in->text, json_string_value(decoded), size);
    json_decref(decoded);
    buffer_free(&quoted);
    return size > 0;
}

static bool read_escape(reader *in) {
    if (in->end - in->at < 2 || in->at[0] != '\\' || !in->at[1])
        return false;
    const char *letter = strchr(escape_letters, in->at[1]);
    if (!letter)
        return read_code_units(in);
    buffer_putc(&in->text, escaped[letter - escape_letters]);
    in->at += 2;
    return true;
}

/* From after the opening quote, into `text`. */
static bool read_string(reader *in) {
    buffer_resize(&in->text, 0);
    do {
        size_t run = plain_size(in->at, in->end);
        buffer_append(&in->text, in->at, run);
        in->at += run;
        if (in->at < in->end && *in->at == '"')
            return takes(in, '"');
    } while (read_escape(in));
    return false;
}

static json_t *read_value(reader *in, int depth);

static bool read_member(reader *in, json_t *object, int depth) {
    if (!takes(in, '"') || !read_string(in) || strlen(in->text.data) != in->text.size || !takes(in, ':'))
        return false;
    char *key = xstrdup(in->text.data);
    bool added = json_object_set_new_nocheck(object, key, read_value(in, depth)) == 0;
    free(key);
    return added;
}

static json_t *read_container(reader *in, json_t *container, char closer, int depth) {
    if (takes(in, closer))
        return container;
    bool valid = depth < MAX_DEPTH;
    do
        valid = valid && (closer == '}' ? read_member(in, container, depth + 1)
                                        : json_array_append_new(container, read_value(in, depth + 1)) == 0);
    while (valid && takes(in, ','));
    if (valid && takes(in, closer))
        return container;
    json_decref(container);
    return NULL;
}

static json_t *read_value(reader *in, int depth) {
    if (takes(in, '"'))
        return read_string(in) ? json_stringn_nocheck(in->text.data, in->text.size) : NULL;
    if (takes(in, '{'))
        return read_container(in, json_object(), '}', depth);
    if (takes(in, '['))
        return read_container(in, json_array(), ']', depth);
    const char *start = in->at;
    while (in->at < in->end && (isalnum((unsigned char)*in->at) || *in->at == '-' || *in->at == '+' || *in->at == '.'))
        in->at++;
    return load_with_jansson(start, (size_t)(in->at - start));
}

json_t *json_fast_parse(const char *text, size_t size) {
    reader in = {.at = text, .end = text + size};
    json_t *value = utf8_valid_size(text, size) == size ? read_value(&in, 0) : NULL;
    skip_space(&in);
    buffer_free(&in.text);
    if (in.at == in.end)
        return value;
    json_decref(value);
    return NULL;
}
