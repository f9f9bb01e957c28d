#include "base/utf8.h"
#include "workspace/edit/lines.h"
#include "workspace/edit/patch.h"

enum { SHORTEST_MARKER = 4, USUAL_MARKER = 7, LONGEST_MARKER = 9 };

/* The number of `mark`s in a line of just those and then `word`; else 0. */
static size_t marker_size(text_line line, char mark, const char *word) {
    line = line_without_trailing_space(line);
    size_t marks = 0;
    while (marks < line.size && line.text[marks] == mark)
        marks++;
    text_line rest = line_trimmed((text_line){line.text + marks, line.size - marks, 0});
    bool has_word = rest.size == strlen(word) && strncasecmp(rest.text, word, rest.size) == 0;
    return has_word && marks >= SHORTEST_MARKER && marks <= LONGEST_MARKER ? marks : 0;
}

static bool opens_block(text_line line) { return marker_size(line, '<', "SEARCH"); }
static bool closes_block(text_line line) { return marker_size(line, '>', "REPLACE"); }

static text_line without_decoration(text_line line) {
    while (line.size && strchr(" \t`*#\"'", line.text[0]))
        line.text++, line.size--;
    while (line.size && strchr(" \t`*:\"'", line.text[line.size - 1]))
        line.size--;
    return line;
}

/* Drops the ":10-20" that a model may copy from its prompt. */
static text_line without_line_range(text_line name) {
    size_t size = name.size;
    while (size && strchr("0123456789-", name.text[size - 1]))
        size--;
    if (size > 1 && name.text[size - 1] == ':')
        name.size = size - 1;
    return name;
}

/* A file's name has the label "File:", or is one word with a dot or slash inside. NULL for any other line. */
static char *name_in(text_line line) {
    static const char label[] = "File:";
    text_line name = without_decoration(line);
    bool labelled = name.size > strlen(label) && strncasecmp(name.text, label, strlen(label)) == 0;
    if (labelled)
        name = without_decoration((text_line){name.text + strlen(label), name.size - strlen(label), 0});
    name = without_line_range(name);
    char *text = xmemdup(name.text, name.size);
    bool looks_like_path = !strpbrk(text, " \t") && strpbrk(text, "./") && !text_ends_with(text, ".");
    if (name.size && (labelled || looks_like_path))
        return text;
    free(text);
    return NULL;
}

/* The quoted code may have rows of = of its own, such as a heading's underline. */
static hearth_status find_divider(const text_line *lines, size_t count, size_t *divider, hearth_error *error) {
    size_t found = 0;
    size_t usual = 0;
    for (size_t i = 0; i < count; i++) {
        size_t size = marker_size(lines[i], '=', "");
        if (size == USUAL_MARKER || (size && !usual))
            *divider = i;
        found += size > 0;
        usual += size == USUAL_MARKER;
    }
    if (found == 1 || usual == 1)
        return HEARTH_OK;
    return FAIL(error, HEARTH_INVALID, "a block has %s ======= line between SEARCH and REPLACE",
                found ? "more than one" : "no");
}

static buffer joined(const text_line *lines, size_t count) {
    buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_append(&text, lines[i].text, lines[i].size);
        buffer_putc(&text, '\n');
    }
    return text;
}

/* Reads the block that opens at *at, and leaves *at on its closing line. */
static hearth_status read_block(const line_list *lines, size_t *at, const char *name, patch *blocks,
                                hearth_error *error) {
    size_t first = *at + 1;
    size_t end = first;
    while (end < lines->count && !closes_block(lines->items[end]) && !opens_block(lines->items[end]))
        end++;
    if (end == lines->count || !closes_block(lines->items[end]))
        return FAIL(error, HEARTH_INVALID, "a block does not end with >>>>>>> REPLACE");
    if (blocks->count == PATCH_MAX_BLOCKS)
        return FAIL(error, HEARTH_TOO_LARGE, "the answer has more than the limit of %d blocks", PATCH_MAX_BLOCKS);
    const text_line *body = lines->items + first;
    size_t divider = 0;
    TRY(find_divider(body, end - first, &divider, error));
    LIST_PUSH(blocks, (patch_block){.name = xstrdup(name),
                                    .search = joined(body, divider),
                                    .replace = joined(body + divider + 1, end - first - divider - 1)});
    *at = end;
    return HEARTH_OK;
}

hearth_status patch_parse(const char *answer, size_t size, patch *blocks, hearth_error *error) {
    *blocks = (patch){0};
    if (size > PATCH_MAX_SIZE)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, size, PATCH_MAX_SIZE, "the answer is larger than the limit of %s",
                           size_text(PATCH_MAX_SIZE).text);
    if (memchr(answer, '\0', size) || utf8_valid_size(answer, size) < size)
        return FAIL(error, HEARTH_INVALID, "the blocks must be text in UTF-8, without NUL bytes");
    size_t mark = utf8_bom_size(answer, size);
    line_list lines = lines_of(answer + mark, size - mark);
    char *name = NULL; /* holds for the blocks that follow, until another is given */
    hearth_status status = HEARTH_OK;
    for (size_t at = 0; at < lines.count && status == HEARTH_OK; at++) {
        char *next_name = NULL;
        if (opens_block(lines.items[at])) {
            status = read_block(&lines, &at, name, blocks, error);
        } else if (closes_block(lines.items[at])) {
            status = FAIL(error, HEARTH_INVALID, "a block does not start with <<<<<<< SEARCH");
        } else if ((next_name = name_in(lines.items[at]))) {
            free(name);
            name = next_name;
        }
    }
    free(name);
    free(lines.items);
    if (status == HEARTH_OK && blocks->count == 0)
        return FAIL(error, HEARTH_INVALID, "the answer has no SEARCH and REPLACE block");
    return status;
}

void patch_free(patch *blocks) {
    for (size_t i = 0; i < blocks->count; i++) {
        free(blocks->items[i].name);
        buffer_free(&blocks->items[i].search);
        buffer_free(&blocks->items[i].replace);
    }
    free(blocks->items);
    *blocks = (patch){0};
}

bool patch_repeats(const patch *blocks, size_t index) {
    const patch_block *block = &blocks->items[index];
    for (const patch_block *earlier = blocks->items; earlier < block; earlier++)
        if (text_equals(earlier->name, block->name) && buffer_equals(&earlier->search, &block->search) &&
            buffer_equals(&earlier->replace, &block->replace))
            return true;
    return false;
}

bool patch_has_begun_to_loop(const buffer *answer) {
    if (!text_ends_with(buffer_text(answer), "REPLACE") && !text_ends_with(buffer_text(answer), "REPLACE\n"))
        return false;
    patch blocks;
    bool loops =
        patch_parse(answer->data, answer->size, &blocks, NULL) == HEARTH_OK && patch_repeats(&blocks, blocks.count - 1);
    patch_free(&blocks);
    return loops;
}
