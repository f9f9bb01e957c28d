/* Finds the lines that a block quotes. */
#pragma once

#include "workspace/edit/lines.h"

typedef struct line_match {
    size_t first;
    /* Where the quoted lines start with `quoted_indent`, those in the file start with `real_indent`. */
    text_line quoted_indent, real_indent;
} line_match;

/* Tries them as they are, then but for trailing space, then but for an indent that differs alike on all of them.
 * The first way that finds any place must find just one. */
hearth_status lines_find(const line_list *file, const line_list *quoted, line_match *match, hearth_error *error);
