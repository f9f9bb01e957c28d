#include "workspace/prompt/log.h"

#include "workspace/prompt/segment.h"

#include <ctype.h>
#include <strings.h>

enum { LONGEST_LINE = 400, GAP_BYTES = 24, SEEN_SLOTS = 1 << 16 };
/* Lines are kept in order of these. Those around a failure fall off from NEAR. */
enum {
    PASSED = -1,
    FILLER = 1,
    REPEATED = 4,
    HINT = 8,
    NEAR = 12,
    ERROR_WORD = 13,
    FAILURE = 14,
    EDGE = 15,
    KEPT = 16
};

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

void log_clean(const char *raw, size_t size, source *log) {
    buffer plain = {0};
    char *out = buffer_reserve(&plain, size);
    size_t used = 0;
    for (size_t at = 0; at < size;) {
        if (raw[at] == '\x1B') {
            at += escape_size(raw + at, size - at);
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

static bool is_word(const char *word, size_t size, const char *words) {
    for (const char *at = words; *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        if (length == size && strncasecmp(at, word, size) == 0)
            return true;
        at += length;
    }
    return false;
}

static bool ends_with(const char *word, size_t size, const char *ending) {
    return size >= strlen(ending) && memcmp(word + size - strlen(ending), ending, strlen(ending)) == 0;
}

static int gravity_of_word(const char *word, size_t size) {
    if (size < 4 || !strchr("acefpstuwACEFPSTUW", *word))
        return ends_with(word, size, "Error") || ends_with(word, size, "Exception") ? FAILURE : 0;
    if (is_word(word, size, "fail failed failure fatal panic panicked traceback assertion segmentation segfault") ||
        ends_with(word, size, "Error") || ends_with(word, size, "Exception"))
        return FAILURE;
    if (is_word(word, size, "error errors failures failing exception assert aborted critical undefined unresolved"))
        return ERROR_WORD;
    return is_word(word, size, "warning expected actual cannot timeout") ? HINT : 0;
}

static int gravity_of_line(const char *line, size_t size) {
    int gravity = text_starts_with(line, "E  ") || text_starts_with(line, "not ok") ? FAILURE : 0;
    bool has_passed = text_starts_with(line, "ok ") || ends_with(line, size, " ok\n");
    for (size_t at = 0; at < size && !has_passed; at++) {
        size_t start = at;
        while (at < size && (isalnum((unsigned char)line[at]) || line[at] == '_'))
            at++;
        bool is_counted_zero = start >= 2 && line[start - 2] == '0' && (start == 2 || line[start - 3] == ' ');
        bool is_option = start > 0 && (line[start - 1] == '-' || line[start - 1] == '/');
        if (at == start || is_counted_zero || is_option)
            continue;
        int found = gravity_of_word(line + start, at - start);
        if (at + 1 < size && line[at] == ':' && isdigit((unsigned char)line[at + 1]) && start > 0 &&
            line[start - 1] == '.')
            found = MAX(found, HINT);
        gravity = MAX(gravity, found + (found == ERROR_WORD && at < size && strchr(":[", line[at])));
        has_passed = ends_with(line + start, at - start, "PASSED") || ends_with(line + start, at - start, "PASS");
    }
    return has_passed ? PASSED : text_find(line, MIN(size, 24), "File \"", 6) ? MAX(gravity, HINT) : gravity;
}

/* Counts lines that differ only in words that have one of the `varying` bytes. */
static unsigned times_seen(uint8_t *seen, const char *line, size_t size, const char *varying) {
    digest shape = digest_of(varying, strlen(varying));
    for (size_t at = 0; at < MIN(size, LONGEST_LINE); at++) {
        size_t start = at;
        bool varies = false;
        for (; at < size && line[at] != ' '; at++)
            varies = varies || strchr(varying, line[at]);
        if (!varies && at > start)
            shape = digest_chain(shape, line + start, at - start);
    }
    uint8_t *count = &seen[shape.low % SEEN_SLOTS];
    return *count += *count < UINT8_MAX;
}

/* A complaint that is repeated, or made of test after test, must not drown a single one or its details. */
static int gravity_among(uint8_t *seen, const char *line, size_t size) {
    enum { ALIKE_IN_FULL = 2 };
    int gravity = gravity_of_line(line, size);
    if (gravity <= 0)
        return gravity;
    unsigned same = times_seen(seen, line, size, "0123456789");
    unsigned alike = times_seen(seen, line, size, "0123456789_/.");
    if (alike <= ALIKE_IN_FULL)
        return gravity - (same > 1);
    return same == 1 && gravity > HINT ? REPEATED + 1 : gravity == FAILURE ? REPEATED : 0;
}

static void raise_to(uint8_t *levels, size_t count, size_t line, int level) {
    if (line >= 1 && line <= count && levels[line] < level)
        levels[line] = (uint8_t)level;
}

static uint8_t *level_lines(source *log, bool *has_failure) {
    enum { BEFORE = 6, AFTER = 8, TAIL = 3 };
    size_t count = source_line_count(log);
    uint8_t *levels = xcalloc(count + 2, 1);
    uint8_t *seen = xcalloc(SEEN_SLOTS, 1);
    LIST(size_t) passed = {0};
    for (size_t line = 1; line <= count; line++) {
        size_t size = 0;
        const char *text = source_lines(log, line, line, &size);
        int gravity = gravity_among(seen, text, size);
        *has_failure |= gravity == FAILURE;
        if (gravity == PASSED)
            LIST_PUSH(&passed, line);
        raise_to(levels, count, line, line == 1 || line + TAIL > count ? EDGE : MAX(gravity, FILLER));
        int near = gravity == FAILURE ? NEAR : NEAR - 3;
        for (int step = 0; gravity >= ERROR_WORD && step < AFTER; step++) {
            raise_to(levels, count, line + 1 + (size_t)step, near - step);
            if (step < BEFORE && line > (size_t)step)
                raise_to(levels, count, line - 1 - (size_t)step, near - step);
        }
    }
    for (size_t i = 0; i < passed.count; i++)
        levels[passed.items[i]] = levels[passed.items[i]] == EDGE ? EDGE : FILLER;
    free(passed.items);
    free(seen);
    return levels;
}

/* A long line may hold its failure anywhere, so the stretch that reads gravest is shown. */
static void append_line(buffer *out, const char *text, size_t size) {
    size -= text[size - 1] == '\n';
    size_t best = 0;
    int most = 0;
    for (size_t at = 0; size > LONGEST_LINE && at < size && most < FAILURE; at += LONGEST_LINE / 2) {
        int gravity = gravity_of_line(text + at, MIN(size - at, LONGEST_LINE * 3 / 4));
        best = gravity > most ? at : best;
        most = MAX(most, gravity);
    }
    while (best > 0 && ((unsigned char)text[best] & 0xC0) == 0x80)
        best--;
    buffer_puts(out, best ? "..." : "");
    append_clipped(out, text + best, size - best, LONGEST_LINE);
    buffer_putc(out, '\n');
}

/* From both ends inwards: the first failure is often the cause, and the last the verdict. */
static void keep_level(source *log, uint8_t *levels, int level, size_t *budget) {
    size_t count = source_line_count(log);
    size_t ends[] = {0, count + 1};
    for (size_t turn = 1; ends[0] + 1 < ends[1]; turn++) {
        size_t *line = &ends[turn % 2];
        do
            *line += turn % 2 ? (size_t)-1 : 1;
        while (ends[0] < ends[1] && levels[*line] != level);
        if (ends[0] >= ends[1])
            return;
        size_t size = 0;
        source_lines(log, *line, *line, &size);
        size_t cost =
            MIN(size, LONGEST_LINE) + (levels[*line - 1] == KEPT || levels[*line + 1] == KEPT ? 0 : GAP_BYTES);
        if (cost > *budget && level < ERROR_WORD)
            return;
        if (cost <= *budget) {
            *budget -= cost;
            levels[*line] = KEPT;
        }
    }
}

static bool is_shorter_than_its_gap(source *log, const uint8_t *levels, size_t line) {
    size_t size = 0;
    source_lines(log, line, line, &size);
    return size < GAP_BYTES && levels[line - 1] == KEPT && levels[line + 1] == KEPT;
}

size_t log_condense(source *log, size_t budget, buffer *out) {
    size_t count = source_line_count(log);
    bool has_failure = false;
    uint8_t *levels = level_lines(log, &has_failure);
    /* At first no level takes more than half of what is left, so that a few failures are told in full. */
    for (int level = EDGE; level > FILLER; level--) {
        size_t share = budget / 2;
        budget -= share;
        keep_level(log, levels, level, &share);
        budget += share;
    }
    for (int level = EDGE; level >= (has_failure ? HINT : FILLER); level--)
        keep_level(log, levels, level, &budget);
    size_t kept = 0;
    size_t previous = 0;
    for (size_t line = 1; line <= count + 1; line++) {
        if (line <= count && levels[line] != KEPT && !is_shorter_than_its_gap(log, levels, line))
            continue;
        if (line > previous + 1)
            buffer_format(out, "[%zu lines left out]\n", line - previous - 1);
        previous = line;
        if (line <= count) {
            size_t size = 0;
            const char *text = source_lines(log, line, line, &size);
            append_line(out, text, size);
            kept++;
        }
    }
    free(levels);
    return kept;
}

void log_failures(source *log, size_t limit, buffer *out) {
    for (size_t line = 1; line <= source_line_count(log) && out->size < limit; line++) {
        size_t size = 0;
        const char *text = source_lines(log, line, line, &size);
        if (gravity_of_line(text, size) > 0)
            append_line(out, text, size);
    }
}
