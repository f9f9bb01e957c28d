#include "workspace/log/log.h"

#include <ctype.h>
#include <string.h>

#define URL "file://"

/* The length of the terminal code that starts at `text`. None runs past its line. */
static size_t escape_size(const char *text, size_t size) {
    if (size < 2 || text[1] == '\n')
        return 1;
    if (text[1] != '[' && text[1] != ']')
        return text[1] == '(' ? 3 : 2;
    size_t at = 2;
    while (at < size && text[at] >= ' ' && (text[1] == ']' || text[at] < '@'))
        at++;
    return at + (at < size && text[at] != '\n' && text[at] != '\x1B');
}

void log_clean(const char *raw, size_t size, const char *root, source *log) {
    buffer plain = {0};
    char *out = buffer_reserve(&plain, size);
    size_t used = 0;
    size_t root_size = strlen(root);
    for (size_t at = 0; at < size;) {
        if (raw[at] == '\x1B') {
            at += escape_size(raw + at, size - at);
            continue;
        }
        if (size - at > root_size && raw[at + root_size] == '/' && memcmp(raw + at, root, root_size) == 0 &&
            (used == 0 || !isalnum((unsigned char)out[used - 1]))) {
            at += root_size + 1;
            used -= used >= strlen(URL) && memcmp(out + used - strlen(URL), URL, strlen(URL)) == 0 ? strlen(URL) : 0;
            continue;
        }
        char byte = raw[at++];
        if (byte == '\r' && at < size && raw[at] != '\n' && raw[at] != '\r')
            byte = '\n';
        if ((unsigned char)byte >= ' ' || byte == '\n' || byte == '\t')
            out[used++] = byte;
    }
    buffer_resize(&plain, used);
    source_from_bytes(buffer_text(&plain), used, false, log);
    buffer_free(&plain);
}
