#include "workspace/edit/patch_match.h"

typedef enum tolerance { EXACT, BUT_TRAILING_SPACE, BUT_INDENT } tolerance;

enum { QUOTED_IN_MESSAGE = 80 };

static size_t first_with_text(const line_list *lines) {
    size_t i = 0;
    while (i + 1 < lines->count && line_is_blank(lines->items[i]))
        i++;
    return i;
}

/* What is left of the two indents without the end that they share. */
static void compare_indents(text_line real, text_line quoted, line_match *match) {
    real.size = line_indent(real);
    quoted.size = line_indent(quoted);
    while (real.size && quoted.size && real.text[real.size - 1] == quoted.text[quoted.size - 1])
        real.size--, quoted.size--;
    match->real_indent = real;
    match->quoted_indent = quoted;
}

static bool drop_prefix(text_line *line, text_line prefix) {
    if (line->size < prefix.size || memcmp(line->text, prefix.text, prefix.size) != 0)
        return false;
    *line = (text_line){line->text + prefix.size, line->size - prefix.size, 0};
    return true;
}

static bool lines_agree(text_line real, text_line quoted, tolerance way, const line_match *match) {
    if (way == EXACT)
        return line_equals(real, quoted);
    real = line_without_trailing_space(real);
    quoted = line_without_trailing_space(quoted);
    if (real.size == 0 || quoted.size == 0)
        return real.size == quoted.size;
    return drop_prefix(&real, match->real_indent) && drop_prefix(&quoted, match->quoted_indent) &&
           line_equals(real, quoted);
}

/* The last two lines that differed. Where many lines are alike, one of them will most likely differ again. */
typedef struct difference {
    size_t in_file, in_quoted;
} difference;

static bool matches_at(const line_list *file, const line_list *quoted, size_t anchor, tolerance way, line_match *match,
                       difference *last) {
    const text_line *real = file->items + match->first;
    if (way == BUT_INDENT)
        compare_indents(real[anchor], quoted->items[anchor], match);
    size_t likely[] = {last->in_quoted, MAX(last->in_file, match->first) - match->first};
    for (size_t i = 0; i < COUNT_OF(likely); i++)
        if (!lines_agree(real[likely[i]], quoted->items[likely[i]], way, match))
            return false;
    for (size_t i = 0; i < quoted->count; i++) {
        if (!lines_agree(real[i], quoted->items[i], way, match)) {
            *last = (difference){match->first + i, i};
            return false;
        }
    }
    return true;
}

hearth_status lines_find(const line_list *file, const line_list *quoted, line_match *match, hearth_error *error) {
    size_t anchor = first_with_text(quoted);
    text_line start = line_trimmed(quoted->items[anchor]);
    int shown = (int)MIN(start.size, QUOTED_IN_MESSAGE);
    for (tolerance way = EXACT; way <= BUT_INDENT; way++) {
        bool found = false;
        difference last = {0};
        for (size_t first = 0; first + quoted->count <= file->count; first++) {
            line_match candidate = {first, {"", 0, 0}, {"", 0, 0}};
            if (!matches_at(file, quoted, anchor, way, &candidate, &last))
                continue;
            if (found)
                return FAIL(
                    error, HEARTH_INVALID,
                    "the SEARCH lines from \"%.*s\" stand at line %zu and at line %zu; more lines are needed to "
                    "tell which",
                    shown, start.text, match->first + 1, first + 1);
            *match = candidate;
            found = true;
        }
        if (found)
            return HEARTH_OK;
    }
    return FAIL(error, HEARTH_NOT_FOUND, "the SEARCH lines from \"%.*s\" are not in the file", shown, start.text);
}
