#include "base/stream.h"
#include "base/utf8.h"
#include "cli/terminal.h"

enum { GAP = 2 };

/* Appends a cell on one line, and gives its width in characters. */
static size_t append_cell(buffer *line, const json_t *cell) {
    size_t start = line->size;
    size_t width = 0;
    utf8_append_printable(line, json_string_value(cell), json_string_length(cell));
    for (size_t i = start; i < line->size; i++) {
        if (line->data[i] == '\n' || line->data[i] == '\t')
            line->data[i] = ' ';
        width += (line->data[i] & 0xC0) != 0x80;
    }
    return width;
}

static void print_row(const json_t *row, const size_t *widths, size_t columns, style look) {
    buffer line = {0};
    size_t padding = 0;
    for (size_t i = 0; i < columns; i++) {
        const json_t *cell = json_array_get(row, i);
        if (json_string_length(cell)) {
            buffer_format(&line, "%*s", (int)padding, "");
            padding = widths[i] + GAP - append_cell(&line, cell);
        } else {
            padding += widths[i] + GAP;
        }
    }
    terminal_print(STREAM_OUTPUT, look, "%s\n", buffer_text(&line));
    buffer_free(&line);
}

void cli_print_table(const json_t *rows) {
    size_t columns = json_array_size(json_array_get(rows, 0));
    size_t *widths = xcalloc(columns + 1, sizeof *widths);
    buffer scratch = {0};
    for (size_t row = 0; row < json_array_size(rows); row++)
        for (size_t i = 0; i < columns; i++) {
            size_t width = append_cell(&scratch, json_array_get(json_array_get(rows, row), i));
            widths[i] = MAX(widths[i], width);
            buffer_resize(&scratch, 0);
        }
    for (size_t row = 0; row < json_array_size(rows); row++)
        print_row(json_array_get(rows, row), widths, columns, row ? STYLE_PLAIN : STYLE_BOLD);
    buffer_free(&scratch);
    free(widths);
}
