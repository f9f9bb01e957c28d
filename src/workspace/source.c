#include "workspace/source.h"

#include "base/file.h"
#include "base/path.h"
#include "base/utf8.h"
#include "workspace/redact.h"
#include "workspace/repository.h"
#include "workspace/utf16.h"

/* False if it holds a NUL. */
static bool append_utf16(buffer *out, const char *data, size_t size) {
    for (size_t i = 0; i + 1 < size; i += 2)
        if (!data[i] && !data[i + 1])
            return false;
    buffer decoded = {0};
    utf16_decode(data, size, &decoded);
    utf8_append_valid(out, decoded.data, decoded.size);
    buffer_free(&decoded);
    return true;
}

static void unify_line_ends(buffer *text) {
    char *to = text->data ? memchr(text->data, '\r', text->size) : NULL;
    if (!to)
        return;
    for (const char *from = to; from < text->data + text->size; from++)
        if (from[0] != '\r' || from[1] != '\n')
            *to++ = *from == '\r' ? '\n' : *from;
    buffer_resize(text, (size_t)(to - text->data));
}

/* Text in an old encoding has bytes that are not UTF-8, but hardly any control characters. */
static bool looks_binary(const char *data, size_t size) {
    size_t sample = MIN(size, 4 * KIB);
    size_t controls = 0;
    for (size_t i = 0; i < sample; i++)
        controls += (unsigned char)data[i] < '\t' || (data[i] > '\r' && data[i] < ' ' && data[i] != '\x1B');
    return memchr(data, 0, size) || controls > 2 + sample / 32;
}

exclusion source_from_bytes(const char *data, size_t size, bool keep_secrets, source *out) {
    *out = (source){0};
    buffer text = {0};
    if (utf16_order_of(data, size) != NOT_UTF16) {
        if (!append_utf16(&text, data, size))
            return EXCLUDED_BINARY;
    } else if (looks_binary(data, size)) {
        return EXCLUDED_BINARY;
    } else {
        utf8_append_valid(&text, data, size);
    }
    unify_line_ends(&text);
    size_t mark = utf8_bom_size(buffer_text(&text), text.size);
    if (keep_secrets)
        buffer_append(&out->text, buffer_text(&text) + mark, text.size - mark);
    else
        append_without_secrets(&out->text, buffer_text(&text) + mark, text.size - mark);
    buffer_free(&text);
    out->version = repository_blob_version(buffer_text(&out->text), out->text.size);
    return EXCLUDED_NOT;
}

exclusion source_read(const char *root, const char *name, uint64_t limit, bool keep_secrets, source *out) {
    *out = (source){0};
    char *path = path_join(root, name);
    char *resolved = NULL;
    buffer bytes = {0};
    exclusion result = EXCLUDED_LINK;
    hearth_status status = path_resolve(path, &resolved, NULL);
    if (status == HEARTH_OK && text_equals(path, resolved) &&
        (status = file_read(path, limit, &bytes, NULL)) == HEARTH_OK)
        result = source_from_bytes(buffer_text(&bytes), bytes.size, keep_secrets, out);
    if (status != HEARTH_OK)
        result = status == HEARTH_TOO_LARGE ? EXCLUDED_LARGE : EXCLUDED_UNREADABLE;
    buffer_free(&bytes);
    free(resolved);
    free(path);
    return result;
}

void source_free(source *file) {
    buffer_free(&file->text);
    free(file->line_starts.items);
    *file = (source){0};
}

size_t source_line_count(source *file) {
    if (file->line_starts.count == 0) {
        const char *text = buffer_text(&file->text);
        for (size_t at = 0; at < file->text.size; at += strcspn(text + at, "\n") + 1)
            LIST_PUSH(&file->line_starts, at);
        LIST_PUSH(&file->line_starts, file->text.size);
    }
    return file->line_starts.count - 1;
}

const char *source_lines(source *file, size_t first, size_t last, size_t *size) {
    source_line_count(file);
    size_t start = file->line_starts.items[first - 1];
    *size = file->line_starts.items[last] - start;
    return buffer_text(&file->text) + start;
}

size_t source_indent(source *file, size_t line) {
    size_t size = 0;
    return strspn(source_lines(file, line, line, &size), " \t");
}

const char *source_code(source *file, size_t line) {
    size_t size = 0;
    return source_lines(file, line, line, &size) + source_indent(file, line);
}

bool source_is_blank(source *file, size_t line) { return strchr("\n", *source_code(file, line)) != NULL; }
