/* A small model that is shown half a function likes to close it. */
#include "workspace/edit/edit.h"

#include "base/text.h"
#include "workspace/index/roles.h"

#include <ctype.h>

/* To the end of a comment's line, or past a string that ends on its own line; else 1. */
static size_t step_at(const char *text, const char *at) {
    if (text_starts_with(at, "//") || text_starts_with(at, "# "))
        return strcspn(at, "\n");
    bool is_lifetime = *at == '\'' && at > text && (isalnum((unsigned char)at[-1]) || strchr("<&", at[-1]));
    if ((*at != '"' && *at != '\'') || is_lifetime)
        return 1;
    size_t size = 1;
    while (at[size] && at[size] != '\n' && at[size] != *at)
        size += at[size] == '\\' && at[size + 1] ? 2 : 1;
    return at[size] == *at ? size + 1 : 1;
}

static int64_t open_braces(const buffer *content) {
    const char *text = buffer_text(content);
    int64_t open = 0;
    for (const char *at = text; *at; at += step_at(text, at))
        open += (*at == '{') - (*at == '}');
    return open;
}

hearth_status edit_check_braces(const edit_changes *changes, hearth_error *error) {
    for (const file_change *change = changes->items; change < changes->items + changes->count; change++) {
        int64_t open =
            code_extension(change->name) && open_braces(&change->before) == 0 ? open_braces(&change->after) : 0;
        if (open != 0)
            return FAIL(error, HEARTH_INVALID, "it leaves %s with a %s", change->name,
                        open > 0 ? "{ that is never closed" : "} that closes nothing");
    }
    return HEARTH_OK;
}
