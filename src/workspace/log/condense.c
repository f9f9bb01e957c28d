/* One failure told in full says more than scraps of many, and the first is often the cause of the rest. Each line gets
 * a level, and lines are kept from the highest level down. */
#include "workspace/log/log.h"

#include "workspace/log/gravity.h"
#include "workspace/prompt/segment.h"

#define GAP "[...]\n"
enum { LONGEST_LINE = 256, GAP_BYTES = 12, SEEN_SLOTS = 1 << 16, NEARBY = 12, DETAILS = 24 };
enum {
    FILLER = 1,
    OTHER_DETAIL,
    OTHER_ERROR,
    OTHER_FAILURE,
    FAR, /* this and all above are of the first failure; the lines around it fall off from NEAR */
    NEAR = FAR + 5,
    TELLING,
    EDGE,
    KEPT
};

typedef struct reading {
    source *log;
    size_t count;
    log_line *lines;    /* from 1 */
    size_t first, last; /* of the first failure; 0 for none */
} reading;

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
static log_line read_among(uint8_t *seen, const char *text, size_t size) {
    enum { ALIKE_IN_FULL = 2 };
    log_line line = log_line_read(text, size);
    if (line.gravity < LINE_ERROR && !line.points_at_code)
        return line;
    bool is_repeated = line.gravity >= LINE_HINT && times_seen(seen, text, size, "0123456789_/.") > ALIKE_IN_FULL;
    return is_repeated ? (log_line){LINE_NOISE, false} : line;
}

static size_t first_line_of(const reading *read, gravity least, size_t from, size_t to) {
    for (size_t line = from; line <= MIN(to, read->count); line++)
        if (read->lines[line].gravity >= least)
            return line;
    return 0;
}

/* Runners announce failures long before they explain them, so one that points at code is preferred. */
static size_t telling_line(const reading *read, gravity least) {
    for (size_t line = 1; line <= read->count; line++) {
        size_t from = line - MIN(line - 1, NEARBY);
        size_t grave = read->lines[line].points_at_code ? first_line_of(read, least, from, line + NEARBY) : 0;
        if (grave)
            return grave;
    }
    return first_line_of(read, least, 1, read->count);
}

/* The next failure is known by starting like this one, unless that start marks each line of a message. */
static size_t failure_end(const reading *read, size_t core) {
    enum { START = 6 };
    const char *start = source_code(read->log, core);
    bool is_heading = strcspn(start, " \n") > 1 && !read->lines[core].points_at_code;
    bool has_place = false;
    size_t last = core;
    for (; last < MIN(core + DETAILS, read->count); last++) {
        has_place = has_place || read->lines[last].points_at_code;
        if (is_heading && has_place && strncmp(source_code(read->log, last + 1), start, START) == 0)
            break;
    }
    return last;
}

/* pytest lists whole functions between the frames of one failure, and each frame's line starts with a >. */
static void find_first_failure(reading *read) {
    enum { LONGEST_LISTING = 400 };
    size_t core = telling_line(read, LINE_FAILURE);
    core = core ? core : telling_line(read, LINE_ERROR);
    read->first = core - MIN(core - (core > 0), NEARBY);
    for (size_t size, next; core && *source_lines(read->log, core, core, &size) == '>' &&
                            (next = first_line_of(read, LINE_FAILURE, core + 1, core + LONGEST_LISTING));)
        core = next;
    read->last = core ? failure_end(read, core) : 0;
}

static reading read_log(source *log) {
    reading read = {.log = log, .count = source_line_count(log)};
    read.lines = xcalloc(read.count + 2, sizeof *read.lines);
    uint8_t *seen = xcalloc(SEEN_SLOTS, 1);
    for (size_t line = 1; line <= read.count; line++) {
        size_t size = 0;
        const char *text = source_lines(log, line, line, &size);
        read.lines[line] = read_among(seen, text, size);
    }
    free(seen);
    find_first_failure(&read);
    return read;
}

static bool is_telling(log_line line) { return line.points_at_code || line.gravity >= LINE_ERROR; }

static int level_of(const reading *read, size_t line) {
    enum { BEFORE = 2, AFTER = NEAR - FAR };
    log_line own = read->lines[line];
    if (line == 1 || line + 2 > read->count)
        return EDGE;
    if (own.gravity == LINE_NOISE)
        return read->last ? 0 : FILLER;
    if (line < read->first || line > read->last)
        return own.gravity == LINE_FAILURE                     ? OTHER_FAILURE
               : own.gravity == LINE_ERROR                     ? OTHER_ERROR
               : read->lines[line - 1].gravity >= LINE_FAILURE ? OTHER_DETAIL
                                                               : FILLER;
    if (is_telling(own))
        return TELLING;
    int level = own.gravity == LINE_HINT ? NEAR - 2 : FILLER;
    for (int step = 1; step <= AFTER; step++) {
        if (line > (size_t)step && is_telling(read->lines[line - (size_t)step]))
            level = MAX(level, NEAR + 1 - step);
        if (step <= BEFORE && line + (size_t)step <= read->count &&
            read->lines[line + (size_t)step].gravity >= LINE_ERROR)
            level = MAX(level, NEAR - 2 * step);
    }
    return level;
}

/* A long line may hold its failure anywhere, so the stretch that reads gravest is shown. */
static void append_line(buffer *out, const char *text, size_t size) {
    size -= text[size - 1] == '\n';
    size_t best = 0;
    gravity most = LINE_PLAIN;
    for (size_t at = 0; size > LONGEST_LINE && at < size && most < LINE_FAILURE; at += LONGEST_LINE / 2) {
        gravity found = log_line_read(text + at, MIN(size - at, LONGEST_LINE * 3 / 4)).gravity;
        best = found > most ? at : best;
        most = MAX(most, found);
    }
    while (best > 0 && ((unsigned char)text[best] & 0xC0) == 0x80)
        best--;
    buffer_puts(out, best ? "..." : "");
    append_clipped(out, text + best, size - best, LONGEST_LINE);
    buffer_putc(out, '\n');
}

static bool keep_line(const reading *read, uint8_t *levels, size_t line, size_t *budget) {
    size_t size = 0;
    source_lines(read->log, line, line, &size);
    size_t cost = MIN(size, LONGEST_LINE) + (levels[line - 1] == KEPT || levels[line + 1] == KEPT ? 0 : GAP_BYTES);
    if (cost > *budget)
        return false;
    *budget -= cost;
    levels[line] = KEPT;
    return true;
}

static void keep_levels(const reading *read, uint8_t *levels, int highest, int lowest, size_t *budget) {
    for (int level = highest; level >= lowest; level--)
        for (size_t line = 1; line <= read->count; line++)
            if (levels[line] == level && !keep_line(read, levels, line, budget))
                break;
}

static void keep_ends(const reading *read, uint8_t *levels, size_t budget) {
    bool fits = true;
    for (size_t i = 0; i < read->count && fits; i++) {
        size_t line = i % 2 ? 1 + i / 2 : read->count - i / 2;
        fits = levels[line] == KEPT || keep_line(read, levels, line, &budget);
    }
}

static uint8_t *choose_lines(const reading *read, size_t budget) {
    uint8_t *levels = xcalloc(read->count + 2, 1);
    for (size_t line = 1; line <= read->count; line++)
        levels[line] = (uint8_t)level_of(read, line);
    size_t for_edges = budget / 4;
    size_t for_others = budget / 5;
    budget -= for_edges;
    keep_levels(read, levels, EDGE, EDGE, &for_edges);
    budget += for_edges;
    if (!read->last) {
        keep_ends(read, levels, budget);
        return levels;
    }
    /* The lines that tell must leave some room for the details between them. */
    size_t for_details = budget / 3;
    budget -= for_details;
    keep_levels(read, levels, TELLING, TELLING, &budget);
    budget += for_details;
    keep_levels(read, levels, NEAR, FAR, &budget);
    for_others = MIN(for_others, budget);
    keep_levels(read, levels, OTHER_FAILURE, OTHER_DETAIL, &for_others);
    return levels;
}

size_t log_condense(source *log, size_t budget, buffer *out) {
    reading read = read_log(log);
    uint8_t *levels = choose_lines(&read, budget);
    size_t kept = 0;
    bool has_gap = false;
    for (size_t line = 1; line <= read.count; line++) {
        size_t size = 0;
        const char *text = source_lines(log, line, line, &size);
        if (levels[line] != KEPT) {
            has_gap = has_gap || strspn(text, " \t\n") < size;
            continue;
        }
        buffer_puts(out, has_gap ? GAP : "");
        append_line(out, text, size);
        has_gap = false;
        kept++;
    }
    buffer_puts(out, has_gap ? GAP : "");
    free(levels);
    free(read.lines);
    return kept;
}

void log_first_failure(source *log, size_t limit, buffer *out) {
    reading read = read_log(log);
    for (size_t line = read.first; line > 0 && line <= read.last && out->size < limit; line++) {
        size_t size = 0;
        const char *text = source_lines(log, line, line, &size);
        if (is_telling(read.lines[line]) || read.lines[line].gravity == LINE_HINT)
            append_line(out, text, size);
    }
    free(read.lines);
}
