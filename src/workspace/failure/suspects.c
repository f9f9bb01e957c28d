#include "workspace/failure/suspects.h"

#include <ctype.h>
#include <math.h>

#define IN_REPORT SIZE_MAX /* instead of a file's rank */
enum { CALL_DEPTH = 4, SHORTEST_MESSAGE = 12 };
/* Against 1 for a call on the failing line. Set by hand; halving or doubling one changes little. */
static const double NAMED_IN_REPORT = 0.7;
static const double HOLDS_MESSAGE = 1.5;
static const double CALLS_REPORTER = 1;
static const double PASSED_ON = 0.6;
static const double NEGLIGIBLE = 0.03;

void suspects_start(const workspace_index *index, const char *report, const ranking *ranked, source *sources,
                    suspects *out) {
    *out = (suspects){.report = report, .ranked = ranked, .sources = sources};
    definitions_read(index, ranked, sources, &out->known);
    out->of = xcalloc(out->known.all.count + 1, sizeof *out->of);
    double best = -INFINITY;
    for (size_t rank = 0; rank < ranked->count; rank++)
        best = suspects_is_test(out, rank) ? best : MAX(best, rank_unnamed_score(&ranked->items[rank]));
    for (size_t rank = 0; rank < ranked->count; rank++)
        out->priors[rank] = MIN(exp((rank_unnamed_score(&ranked->items[rank]) - best) / 3), 1);
}

/* How likely it is that a name in the file of rank `from` means this definition. */
static double pull_of(const suspects *all, const definition *callee, size_t from) {
    if (callee->rank == from)
        return 4;
    return suspects_is_test(all, callee->rank) ? 0.05 : pow(all->priors[callee->rank], 2) + 0.01;
}

static void share_among_namesakes(suspects *all, size_t first, size_t rank, const definition *caller, double weight) {
    const definition *known = all->known.all.items;
    double total = 0;
    for (size_t i = first; i != NO_DEFINITION; i = known[i].namesake)
        total += &known[i] == caller ? 0 : pull_of(all, &known[i], rank);
    for (size_t i = first; i != NO_DEFINITION; i = known[i].namesake) {
        suspect *callee = &all->of[i];
        double share = &known[i] == caller ? 0 : weight * pull_of(all, &known[i], rank) / total;
        callee->arriving = MAX(callee->arriving, share);
        if (share > callee->from_caller) {
            callee->from_caller = share;
            callee->caller = caller;
        }
    }
}

static void add_names(suspects *all, const char *text, size_t size, size_t rank, const definition *caller,
                      double weight) {
    for (size_t at = 0; at < size; at++) {
        size_t start = at;
        bool is_plain_word = true;
        for (; at < size && is_identifier_byte(text[at]); at++)
            is_plain_word = is_plain_word && (at == start || islower((unsigned char)text[at]));
        size_t first = definitions_named(&all->known, text + start, at - start);
        if (first == NO_DEFINITION)
            continue;
        /* Tests after the first are likely to fail for the same reason. */
        if (rank == IN_REPORT && suspects_is_test(all, all->known.all.items[first].rank) && !is_plain_word) {
            if (all->named_test)
                continue;
            all->named_test = &all->known.all.items[first];
        }
        share_among_namesakes(all, first, rank, caller, is_plain_word && text[at] != '(' ? weight / 4 : weight);
    }
}

/* Nothing for a comment or documentation. */
static const char *code_of_line(source *file, const definition *own, size_t line, size_t *size) {
    const char *code = source_code(file, line);
    bool is_remark = (own && own->text_first <= line && line <= own->text_last) || text_starts_with(code, "# ") ||
                     text_starts_with(code, "//") || text_starts_with(code, "/*") || text_starts_with(code, "* ");
    *size = is_remark ? 0 : strcspn(code, "\n");
    return code;
}

void suspects_add_line(suspects *all, size_t rank, const definition *own, size_t line, double weight) {
    size_t size = 0;
    const char *code = code_of_line(&all->sources[rank], own, line, &size);
    add_names(all, code, size, rank, own, weight);
}

/* Whether the fixed part of a string in the line stands in the report. */
static bool holds_message(const suspects *all, const char *line, size_t size) {
    bool is_quoted = false;
    for (size_t at = 0; at < size; at++) {
        size_t run = strcspn(line + at, "\"'`%{}\\\n");
        if (is_quoted && run >= SHORTEST_MESSAGE && memchr(line + at, ' ', run) &&
            text_find(all->report, strlen(all->report), line + at, run))
            return true;
        at += run;
        is_quoted ^= line[at] && strchr("\"'`", line[at]);
        at += line[at] == '%';
    }
    return false;
}

static bool calls_reporter(const suspects *all, const char *line, size_t size) {
    for (size_t at = 0; at < size; at++) {
        size_t start = at;
        while (is_identifier_byte(line[at]))
            at++;
        size_t i = line[at] == '(' ? definitions_named(&all->known, line + start, at - start) : NO_DEFINITION;
        if (i != NO_DEFINITION && all->of[i].reports && all->known.all.items[i].namesake == NO_DEFINITION)
            return true;
    }
    return false;
}

typedef bool (*line_test)(const suspects *all, const char *line, size_t size);

static size_t first_line_that(const suspects *all, const definition *own, line_test holds) {
    for (size_t line = own->first_line; line <= own->last_line; line++) {
        size_t size = 0;
        const char *code = code_of_line(&all->sources[own->rank], own, line, &size);
        if (holds(all, code, size))
            return line;
    }
    return 0;
}

static void add_reporters(suspects *all, line_test holds, double weight) {
    size_t holders = 0;
    size_t *lines = xcalloc(all->known.all.count + 1, sizeof *lines);
    for (size_t i = 0; i < all->known.all.count; i++) {
        const definition *own = &all->known.all.items[i];
        if (!own->is_container && !suspects_is_test(all, own->rank) && !all->of[i].reports)
            lines[i] = first_line_that(all, own, holds);
        holders += lines[i] > 0;
    }
    for (size_t i = 0; i < all->known.all.count; i++) {
        if (!lines[i])
            continue;
        all->of[i].arriving += weight / sqrt((double)holders);
        all->of[i].key_line = all->of[i].key_line ? all->of[i].key_line : lines[i];
        all->of[i].reports = true;
    }
    free(lines);
}

static void end_round(suspects *all) {
    for (suspect *own = all->of; own < all->of + all->known.all.count; own++) {
        /* Only a stronger way counts, or calls that go in a circle would add up. */
        own->fresh = own->arriving > own->suspicion ? own->arriving : 0;
        own->suspicion = MAX(own->suspicion, own->arriving);
        own->arriving = 0;
    }
}

void suspects_add_report(suspects *all) {
    add_names(all, all->report, strlen(all->report), IN_REPORT, NULL, NAMED_IN_REPORT);
    add_reporters(all, holds_message, HOLDS_MESSAGE);
    /* The function that words a message seldom decides that it is due. */
    add_reporters(all, calls_reporter, CALLS_REPORTER);
    end_round(all);
}

void suspects_spread(suspects *all) {
    for (int depth = 0; depth < CALL_DEPTH; depth++) {
        for (size_t i = 0; i < all->known.all.count; i++) {
            const definition *own = &all->known.all.items[i];
            bool is_test = suspects_is_test(all, own->rank);
            /* What follows a test's failing line never ran. */
            if (all->of[i].fresh < NEGLIGIBLE || (is_test && all->of[i].key_line))
                continue;
            for (size_t line = own->first_line; line <= own->last_line; line++)
                suspects_add_line(all, own->rank, own, line,
                                  all->of[i].fresh * (is_test || definition_is_thin(own) ? 1 : PASSED_ON));
        }
        end_round(all);
    }
}

void suspects_free(suspects *all) {
    free(all->of);
    definitions_free(&all->known);
}
