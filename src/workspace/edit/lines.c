#include "workspace/edit/lines.h"

line_list lines_of(const char *text, size_t size) {
    line_list lines = {0};
    LIST_RESERVE(&lines, 1);
    for (size_t start = 0; start < size;) {
        size_t end = start;
        while (end < size && text[end] != '\n' && text[end] != '\r')
            end++;
        size_t end_size = end + 1 < size && text[end] == '\r' && text[end + 1] == '\n' ? 2 : end < size;
        LIST_PUSH(&lines, (text_line){text + start, end - start, end_size});
        start = end + end_size;
    }
    return lines;
}

static bool is_space(char byte) { return byte == ' ' || byte == '\t'; }

size_t line_indent(text_line line) {
    size_t size = 0;
    while (size < line.size && is_space(line.text[size]))
        size++;
    return size;
}

text_line line_without_trailing_space(text_line line) {
    while (line.size && is_space(line.text[line.size - 1]))
        line.size--;
    return line;
}

text_line line_trimmed(text_line line) {
    size_t indent = line_indent(line);
    return line_without_trailing_space((text_line){line.text + indent, line.size - indent, 0});
}
