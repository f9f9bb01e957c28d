#include "base/json_mend.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define UNIT_SIZE 6 /* \uXXXX */

/* `second_digits` tell the pair's two halves apart. */
static bool is_surrogate(const char *at, const char *end, const char *second_digits) {
    return end - at >= UNIT_SIZE && at[0] == '\\' && at[1] == 'u' && tolower((unsigned char)at[2]) == 'd' && at[3] &&
           strchr(second_digits, tolower((unsigned char)at[3])) && isxdigit((unsigned char)at[4]) &&
           isxdigit((unsigned char)at[5]);
}

/* Each of these returns where it stopped. */
static const char *mend_escape(buffer *out, const char *at, const char *end) {
    bool is_pair = is_surrogate(at, end, "89ab") && is_surrogate(at + UNIT_SIZE, end, "cdef");
    if (!is_pair && is_surrogate(at, end, "89abcdef")) {
        buffer_puts(out, "\\ufffd");
        return at + UNIT_SIZE;
    }
    size_t size = is_pair ? 2 * UNIT_SIZE : end - at > 1 ? 2 : 1;
    buffer_append(out, at, size);
    return at + size;
}

static const char *mend_number(buffer *out, const char *at, const char *end) {
    size_t start = out->size;
    while (at < end && *at && strchr("0123456789+-.eE", *at))
        buffer_putc(out, *at++);
    char *rest = NULL;
    errno = 0;
    (void)strtoll(buffer_text(out) + start, &rest, 10);
    if (errno == ERANGE && !*rest)
        buffer_puts(out, ".0");
    return at;
}

void json_mend(buffer *out, const char *text, size_t size) {
    bool in_string = false;
    for (const char *at = text, *end = text + size; at < end;) {
        if (in_string && *at == '\\') {
            at = mend_escape(out, at, end);
        } else if (!in_string && (*at == '-' || isdigit((unsigned char)*at))) {
            at = mend_number(out, at, end);
        } else {
            in_string ^= *at == '"';
            buffer_putc(out, *at++);
        }
    }
}
