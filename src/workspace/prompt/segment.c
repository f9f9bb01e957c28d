#include "workspace/prompt/segment.h"

#include "base/utf8.h"

size_t count_tokens(hearth_model *model, const char *text, size_t size) {
    hearth_tokens tokens = {0};
    /* A tokenizer that fails does so again, with its message, when the prompt is made. */
    size_t count =
        hearth_tokenize(model, text, size, HEARTH_TEXT_PLAIN, &tokens, NULL) == HEARTH_OK ? tokens.count : size;
    hearth_tokens_free(&tokens);
    return count;
}

static const char *meaning_of(const char *kind) {
    static const char *const meanings[][2] = {
        {"system", "instructions"}, {"instructions", "instructions"},
        {"map", "pinned"},          {"pin", "pinned"},
        {"code", "diff"},           {"diff", "diff"},
        {"change", "diff"},         {"log", "log"},
        {"related", "diff"},
    };
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (text_equals(kind, meanings[i][0]))
            return meanings[i][1];
    return "turn";
}

json_t *segment_make(hearth_model *model, const char *kind, buffer *text, const char *reason) {
    json_t *segment =
        json_pack("{s:s, s:s, s:o, s:I, s:o}", "kind", kind, "meaning", meaning_of(kind), "text",
                  json_from_bytes(buffer_text(text), text->size), "tokens",
                  (json_int_t)count_tokens(model, buffer_text(text), text->size), "reason", json_from_text(reason));
    buffer_free(text);
    return segment;
}

json_t *segment_of_text(hearth_model *model, const char *kind, const char *text, const char *reason) {
    buffer copy = {0};
    buffer_puts(&copy, text);
    return segment_make(model, kind, &copy, reason);
}

void segment_set_file(json_t *segment, const char *name, digest version) {
    json_object_set_new(segment, "path", json_from_text(name));
    json_object_set_new(segment, "version", json_string(digest_text(version).text));
}

json_t *segment_of_lines(hearth_model *model, const char *kind, const char *name, source *file, size_t first,
                         size_t last, const char *remark, const char *reason) {
    buffer text = {0};
    size_t size = 0;
    const char *lines = source_lines(file, first, last, &size);
    if (first <= last)
        buffer_format(&text, "%s:%zu-%zu%s\n", name, first, last, remark);
    else
        buffer_format(&text, "%s%s\n", name, remark);
    append_fenced(&text, lines, size);
    json_t *segment = segment_make(model, kind, &text, reason);
    segment_set_file(segment, name, file->version);
    json_object_set_new(segment, "first_line", json_integer((json_int_t)first));
    json_object_set_new(segment, "last_line", json_integer((json_int_t)last));
    return segment;
}

bool segment_has_version(const json_t *segment, digest version) {
    return text_equals(json_text_at(segment, "version", NULL), digest_text(version).text);
}

bool segments_have_path(const json_t *segments, const char *name) {
    for (size_t i = 0; i < json_array_size(segments); i++)
        if (text_equals(segment_path(json_array_get(segments, i)), name))
            return true;
    return false;
}

size_t segments_tokens(const json_t *segments) {
    size_t tokens = 0;
    for (size_t i = 0; i < json_array_size(segments); i++)
        tokens += segment_count(json_array_get(segments, i), "tokens");
    return tokens;
}

static void append_fence(buffer *out, size_t length) {
    while (length-- > 0)
        buffer_putc(out, '`');
    buffer_putc(out, '\n');
}

void append_fenced(buffer *out, const char *text, size_t size) {
    size_t length = 3;
    for (size_t i = 0, run = 0; i < size; i++) {
        run = text[i] == '`' ? run + 1 : 0;
        length = MAX(length, run + 1);
    }
    append_fence(out, length);
    buffer_append(out, text, size);
    if (size > 0 && text[size - 1] != '\n')
        buffer_putc(out, '\n');
    append_fence(out, length);
    buffer_putc(out, '\n');
}

void append_clipped(buffer *out, const char *text, size_t size, size_t limit) {
    buffer_append(out, text, size > limit ? utf8_whole_size(text, limit) : size);
    if (size > limit)
        buffer_puts(out, "...");
}
