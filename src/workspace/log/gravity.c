#include "workspace/log/gravity.h"

#include "base/text.h"

#include <ctype.h>

static bool ends_with(const char *word, size_t size, const char *ending) {
    return size >= strlen(ending) && memcmp(word + size - strlen(ending), ending, strlen(ending)) == 0;
}

static bool starts_with_any(const char *line, const char *const *starts) {
    while (*starts && !text_starts_with(line, *starts))
        starts++;
    return *starts != NULL;
}

/* Some runners list the failing code, so what code says too counts in full only where it heads a message. */
static gravity gravity_of_word(const char *word, size_t size) {
    bool heads_message = word[size] == '\0' || strchr(":[\n", word[size]) || text_starts_with(word + size, " [");
    if (ends_with(word, size, "Error") || ends_with(word, size, "Exception"))
        return heads_message ? LINE_FAILURE : LINE_HINT;
    if (size < 4 || !strchr("acefpstuwACEFPSTUW", *word))
        return LINE_PLAIN;
    if (text_is_among(word, size, "fail failed failure fatal panic panicked traceback assertion segmentation segfault"))
        return LINE_FAILURE;
    if (text_is_among(word, size, "error errors failures failing exception aborted critical undefined unresolved"))
        return strchr(":[", word[size]) ? LINE_FAILURE : LINE_ERROR;
    return text_is_among(word, size, "warning assert expected actual cannot timeout") ? LINE_HINT : LINE_PLAIN;
}

static bool is_in_library(const char *line, size_t size) {
    static const char *const marks[] = {
        "site-packages/", "node_modules/", "node:internal", "(node:",          "/usr/l",     "/usr/include/", "/rustc/",
        "/.cargo/",       "/pkg/mod/",     " core::",       " std::panicking", " __rustc::", "/lib/python"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (text_find(line, size, marks[i], strlen(marks[i])))
            return true;
    return false;
}

static log_line read_words(const char *line, size_t size) {
    log_line read = {LINE_PLAIN, text_starts_with(line, "File \"") || text_starts_with(line, ">  ")};
    for (size_t at = 0; at < size; at++) {
        size_t start = at;
        while (at < size && (isalnum((unsigned char)line[at]) || line[at] == '_'))
            at++;
        bool is_counted_zero = start >= 2 && line[start - 2] == '0' && (start == 2 || line[start - 3] == ' ');
        bool is_option = start > 0 && (line[start - 1] == '-' || line[start - 1] == '/');
        if (at == start || is_counted_zero || is_option)
            continue;
        if (ends_with(line + start, at - start, "PASSED") || ends_with(line + start, at - start, "PASS"))
            return (log_line){LINE_NOISE, false};
        gravity found = gravity_of_word(line + start, at - start);
        read.gravity = MAX(read.gravity, found);
        read.points_at_code |= at + 1 < size && strchr(":(", line[at]) && isdigit((unsigned char)line[at + 1]) &&
                               start > 0 && line[start - 1] == '.' && isalpha((unsigned char)line[start]) &&
                               (line[at] == ':' || line[at + 1 + strspn(line + at + 1, "0123456789,") + 1] == ':');
    }
    return read;
}

log_line log_line_read(const char *line, size_t size) {
    static const char *const passed[] = {"ok ", "# Subtest:", "=== RUN", "Start ", "✔", "✓", NULL};
    static const char *const failed[] = {"E  ", ">  ", "not ok", "✖", "✕", "●", NULL};
    size_t indent = MIN(strspn(line, " \t"), size);
    line += indent;
    size -= indent;
    if (strspn(line, "-=_. \n") >= size || starts_with_any(line, passed) || ends_with(line, size, " ok\n") ||
        text_find(line, size, "   Passed ", strlen("   Passed ")))
        return (log_line){LINE_NOISE, false};
    log_line read = read_words(line, size);
    if (starts_with_any(line, failed))
        read.gravity = strspn(line + 1, " \n") + 1 < size ? LINE_FAILURE : LINE_NOISE;
    if (is_in_library(line, size))
        return (log_line){read.gravity >= LINE_ERROR ? read.gravity : LINE_NOISE, false};
    return read;
}
