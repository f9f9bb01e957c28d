/* Lines are matched as the model saw them (workspace/source.h) and spliced as the file has them. The two have the same
 * number of lines, and a line that the block does not change keeps its bytes. */
#include "workspace/edit/patch.h"

#include "base/utf8.h"
#include "workspace/edit/patch_match.h"
#include "workspace/source.h"
#include "workspace/utf16.h"

#include <string.h>

static hearth_status decode(const buffer *content, utf16_order form, buffer *text, hearth_error *error) {
    if (form == NOT_UTF16)
        buffer_append(text, buffer_text(content), content->size);
    else if (content->size % 2)
        return FAIL(error, HEARTH_UNSUPPORTED, "it is UTF-16 that is cut off");
    else
        utf16_decode(content->data, content->size, text);
    return HEARTH_OK;
}

static void encode(const buffer *text, utf16_order form, buffer *content) {
    if (form == NOT_UTF16)
        buffer_append(content, buffer_text(text), text->size);
    else
        utf16_encode(text, form, content);
}

typedef struct splicer {
    line_list real, seen, quoted, wanted;
    line_match match;
    text_line line_end; /* for new lines */
    bool only_ascii;    /* the encoding is an old one, and it cannot be known which */
    buffer out;
    size_t last_end_size;
} splicer;

static text_line end_of(text_line line) { return (text_line){line.text + line.size, line.end_size, 0}; }

static void end_line(splicer *work, text_line end) {
    buffer_append(&work->out, end.text, end.size);
    work->last_end_size = end.size;
}

static void keep_line(splicer *work, size_t index) {
    text_line line = work->real.items[index];
    buffer_append(&work->out, line.text, line.size);
    end_line(work, line.end_size ? end_of(line) : work->line_end);
}

static bool is_ascii(text_line line) {
    for (size_t i = 0; i < line.size; i++)
        if (line.text[i] & 0x80)
            return false;
    return true;
}

static hearth_status add_line(splicer *work, text_line line, hearth_error *error) {
    if (work->only_ascii && !is_ascii(line))
        return FAIL(error, HEARTH_UNSUPPORTED,
                    "it is not in UTF-8, so only ASCII can be added to it; convert it first");
    if (!line_is_blank(line)) {
        size_t dropped = MIN(line_indent(line), work->match.quoted_indent.size);
        line = (text_line){line.text + dropped, line.size - dropped, 0};
        buffer_append(&work->out, work->match.real_indent.text, work->match.real_indent.size);
    }
    buffer_append(&work->out, line.text, line.size);
    end_line(work, work->line_end);
    return HEARTH_OK;
}

static bool hides_secret(const splicer *work, size_t index) {
    text_line real = work->real.items[index];
    buffer valid = {0};
    utf8_append_valid(&valid, real.text, real.size);
    bool hides = !line_equals((text_line){buffer_text(&valid), valid.size, 0}, work->seen.items[index]);
    buffer_free(&valid);
    return hides;
}

/* For each text, the lines that have it, the last first. */
static json_t *places_by_text(const line_list *lines) {
    json_t *places = json_object();
    for (size_t i = lines->count; i-- > 0;) {
        text_line line = lines->items[i];
        if (!json_object_getn(places, line.text, line.size))
            json_object_setn_new_nocheck(places, line.text, line.size, json_array());
        json_array_append_new(json_object_getn(places, line.text, line.size), json_integer((json_int_t)i));
    }
    return places;
}

static size_t take_place(json_t *places, text_line line, size_t otherwise) {
    json_t *left = json_object_getn(places, line.text, line.size);
    size_t count = json_array_size(left);
    size_t place = count ? (size_t)json_integer_value(json_array_get(left, count - 1)) : otherwise;
    json_array_remove(left, count - 1);
    return place;
}

static hearth_status replace_lines(splicer *work, json_t *places, bool *kept, hearth_error *error) {
    const line_list *quoted = &work->quoted;
    for (size_t i = 0; i < work->wanted.count; i++) {
        size_t same = take_place(places, work->wanted.items[i], quoted->count);
        kept[same] = true;
        if (same < quoted->count)
            keep_line(work, work->match.first + same);
        else
            TRY(add_line(work, work->wanted.items[i], error));
    }
    for (size_t i = 0; i < quoted->count; i++)
        if (!kept[i] && hides_secret(work, work->match.first + i))
            return FAIL(error, HEARTH_DENIED, "line %zu holds a secret that the model was not shown; change it by hand",
                        work->match.first + i + 1);
    return HEARTH_OK;
}

/* Drops up to `most`, and returns how many. */
static size_t drop_leading_blanks(line_list *lines, size_t most) {
    size_t count = 0;
    while (count < MIN(most, lines->count) && line_is_blank(lines->items[count]))
        count++;
    lines->count -= count;
    memmove(lines->items, lines->items + count, lines->count * sizeof *lines->items);
    return count;
}

/* Models like to frame both halves of a block with blank lines that the file does not have. */
static void drop_blank_frame(line_list *quoted, line_list *wanted) {
    drop_leading_blanks(wanted, drop_leading_blanks(quoted, quoted->count - 1));
    while (quoted->count > 1 && line_is_blank(quoted->items[quoted->count - 1])) {
        quoted->count--;
        wanted->count -= wanted->count && line_is_blank(wanted->items[wanted->count - 1]);
    }
}

static hearth_status locate(splicer *work, hearth_error *error) {
    if (work->quoted.count == 0)
        return work->real.count ? FAIL(error, HEARTH_INVALID, "it exists already, so SEARCH must quote lines of it")
                                : HEARTH_OK;
    hearth_status status = lines_find(&work->seen, &work->quoted, &work->match, error);
    if (status != HEARTH_NOT_FOUND)
        return status;
    drop_blank_frame(&work->quoted, &work->wanted);
    return lines_find(&work->seen, &work->quoted, &work->match, error);
}

static hearth_status splice_lines(splicer *work, hearth_error *error) {
    TRY(locate(work, error));
    const line_list *real = &work->real;
    size_t first = work->match.first;
    bool open_ended = real->count && real->items[real->count - 1].end_size == 0;
    size_t ended_lines = real->count - open_ended;
    if (ended_lines)
        work->line_end = end_of(real->items[MIN(first, ended_lines - 1)]);
    for (size_t i = 0; i < first; i++)
        keep_line(work, i);
    bool *kept = xcalloc(work->quoted.count + 1, sizeof *kept);
    json_t *places = places_by_text(&work->quoted);
    hearth_status status = replace_lines(work, places, kept, error);
    json_decref(places);
    free(kept);
    for (size_t i = first + work->quoted.count; i < real->count; i++)
        keep_line(work, i);
    if (open_ended)
        buffer_resize(&work->out, work->out.size - work->last_end_size);
    return status;
}

static hearth_status apply_to_text(const patch_block *block, const source *seen, const buffer *text, utf16_order form,
                                   buffer *content, hearth_error *error) {
    size_t mark = utf8_bom_size(text->data, text->size);
    splicer work = {.real = lines_of(buffer_text(text) + mark, text->size - mark),
                    .seen = lines_of(seen->text.data, seen->text.size),
                    .quoted = lines_of(block->search.data, block->search.size),
                    .wanted = lines_of(block->replace.data, block->replace.size),
                    .match = {0, {"", 0, 0}, {"", 0, 0}},
                    .line_end = {"\n", 1, 0},
                    .only_ascii = form == NOT_UTF16 && utf8_valid_size(text->data, text->size) < text->size};
    buffer_append(&work.out, buffer_text(text), mark);
    hearth_status status = work.real.count == work.seen.count
                               ? splice_lines(&work, error)
                               : FAIL(error, HEARTH_DENIED, "it holds a secret over several lines; change it by hand");
    if (status == HEARTH_OK) {
        buffer_free(content);
        encode(&work.out, form, content);
    }
    free(work.real.items);
    free(work.seen.items);
    free(work.quoted.items);
    free(work.wanted.items);
    buffer_free(&work.out);
    return status;
}

hearth_status patch_apply(const patch_block *block, buffer *content, hearth_error *error) {
    utf16_order form = utf16_order_of(content->data, content->size);
    source seen;
    buffer text = {0};
    hearth_status status = source_from_bytes(buffer_text(content), content->size, false, &seen) == EXCLUDED_NOT
                               ? decode(content, form, &text, error)
                               : FAIL(error, HEARTH_UNSUPPORTED, "it is not a text file");
    if (status == HEARTH_OK)
        status = apply_to_text(block, &seen, &text, form, content, error);
    buffer_free(&text);
    source_free(&seen);
    return status;
}
