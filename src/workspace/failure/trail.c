/* Chooses what to show: one failing test, any other line that the report names, and pieces of the suspected functions.
 */
#include "workspace/failure/trail.h"

#include "workspace/failure/suspects.h"

enum { MOST_PLACES = 4, AROUND = 6, SHORT_TEST = 12, LINES_READ = 40, LONGEST_PIECE = 30 };
/* A place that the report names comes before any function. */
static const double PLACE_SCORE = 100;
/* Each token costs time, so a function far behind the best is left out even when there is room. */
static const double FAINTEST = 0.15;

typedef struct trail {
    const search_query *query;
    suspects all;
    excerpts *out;
    bool has_test; /* a line of one is shown */
} trail;

static void add_piece(trail *t, excerpt piece, const definition *own) {
    source *file = &t->out->sources[piece.rank];
    while (piece.first_line < piece.last_line && source_is_blank(file, piece.first_line))
        piece.first_line++;
    while (piece.first_line < piece.last_line && source_is_blank(file, piece.last_line))
        piece.last_line--;
    piece.key_line = MIN(MAX(piece.key_line, piece.first_line), piece.last_line);
    if (own && piece.first_line > own->first_line)
        piece.remark = xformat(", in %.*s", (int)own->name_size, own->name);
    LIST_PUSH(&t->out->found, piece);
}

/* A statement may go on over deeper lines. */
static size_t statement_end(source *file, size_t line) {
    size_t last = line;
    while (last < MIN(source_line_count(file), line + AROUND) && !source_is_blank(file, last + 1) &&
           source_indent(file, last + 1) > source_indent(file, line))
        last++;
    return last;
}

/* Where ctags knows no function, as with a test in a callback, the block starts at the first shallower line. */
static size_t block_start(source *file, const definition *own, size_t line) {
    size_t limit = line - MIN(line - 1, LINES_READ);
    if (own)
        return MAX(own->first_line, limit);
    size_t first = line;
    while (first > limit && (source_is_blank(file, first) || source_indent(file, first) >= source_indent(file, line)))
        first--;
    return first;
}

static void start_at_place(trail *t, size_t rank, size_t line, double weight) {
    source *file = &t->out->sources[rank];
    bool is_test = suspects_is_test(&t->all, rank);
    size_t around = definitions_around(&t->all.known, rank, line);
    const definition *own = around == NO_DEFINITION ? NULL : &t->all.known.all.items[around];
    size_t first = block_start(file, own, line);
    size_t last = statement_end(file, line);
    weight /= is_test && t->has_test ? 3 : 1;
    for (size_t at = first; at <= last; at++)
        suspects_add_line(&t->all, rank, own, at, weight / (1 + (double)(line - MIN(line, at)) / AROUND));
    if (own && !t->all.of[around].key_line) {
        t->all.of[around].key_line = line;
        t->all.of[around].suspicion += 2 * weight;
    }
    if (is_test ? t->has_test : own != NULL)
        return;
    t->has_test = t->has_test || is_test;
    first = line - first > SHORT_TEST ? line - AROUND : first;
    last = own && own->last_line <= last + AROUND / 2 ? own->last_line : last;
    add_piece(t,
              (excerpt){rank, first, last, line, PLACE_SCORE * weight, xformat("the log names line %zu", line), NULL},
              own);
}

/* A runner may name the line where a test starts as well as the one where it fails. */
static bool is_named_further_down(const search_query *query, const mention *place) {
    for (const mention *other = query->mentions.items; other < query->mentions.items + query->mentions.count; other++)
        if (other->file == place->file && other->line > place->line && other->line <= place->line + SHORT_TEST)
            return true;
    return false;
}

static size_t start_at_places(trail *t) {
    size_t places = 0;
    for (size_t i = 0; i < t->query->mentions.count && places < MOST_PLACES; i++) {
        const mention *place = &t->query->mentions.items[i];
        if (place->line == 0 || (place->file->role == ROLE_TEST && is_named_further_down(t->query, place)))
            continue;
        for (size_t rank = 0; rank < t->all.ranked->count; rank++)
            if (t->all.ranked->items[rank].file == place->file &&
                place->line <= source_line_count(&t->out->sources[rank]))
                start_at_place(t, rank, place->line, 1 / (1 + 0.3 * (double)places++));
    }
    return places;
}

/* A runner may name no line of the test, or one in a helper. */
static void add_named_test(trail *t) {
    const definition *test = t->all.named_test;
    if (!test || test->is_container || t->all.of[test - t->all.known.all.items].key_line)
        return;
    size_t last = MIN(test->last_line, test->first_line + (t->has_test ? AROUND : SHORT_TEST));
    add_piece(t,
              (excerpt){test->rank, test->first_line, last, 0, PLACE_SCORE, xstrdup("the log names this test"), NULL},
              test);
}

/* The share of the report's words that the lines have; those of the function's name count more. */
static double match_of(const trail *t, const definition *own, size_t first, size_t last) {
    size_t size = 0;
    const char *text = source_lines(&t->out->sources[own->rank], first, last, &size);
    uint64_t in_text = query_terms_in(t->query, text, size);
    uint64_t in_name = query_terms_in(t->query, own->name, own->name_size);
    double found = 0;
    double total = 1e-9;
    for (size_t i = 0; i < t->query->count; i++) {
        found += t->all.ranked->worth[i] * (double)((in_text >> i & 1) + 2 * (in_name >> i & 1));
        total += t->all.ranked->worth[i];
    }
    return found / total;
}

static char *reason_of(const definition *own, const suspect *state) {
    int size = (int)own->name_size;
    if (state->key_line)
        return xformat("%.*s: the log leads to line %zu", size, own->name, state->key_line);
    if (state->caller)
        return xformat("%.*s: used by %.*s", size, own->name, (int)state->caller->name_size, state->caller->name);
    return xformat("%.*s: %s", size, own->name,
                   state->suspicion > 0 ? "the failure names it" : "has the failure's words");
}

/* The key line gets a piece that leads up to it. Others end at a blank line where they can. */
static size_t piece_end(source *file, size_t first, size_t last, size_t key_line) {
    size_t limit = first + LONGEST_PIECE;
    if (last < limit + AROUND)
        return last;
    if (key_line >= first && key_line + AROUND <= limit + LONGEST_PIECE)
        return key_line <= limit ? MIN(MAX(key_line + AROUND, limit), last) : key_line + AROUND - LONGEST_PIECE;
    for (size_t line = limit; line > limit - LONGEST_PIECE / 2; line--)
        if (source_is_blank(file, line))
            return line;
    return limit;
}

static void add_function(trail *t, const definition *own, const suspect *state) {
    source *file = &t->out->sources[own->rank];
    const char *head = source_code(file, own->first_line);
    bool is_data = head[strcspn(head, "(\n")] != '(';
    bool has_little_logic = (is_data || definition_is_thin(own)) && !state->key_line;
    double prior = t->all.priors[own->rank];
    size_t first = own->text_last && own->text_last < own->last_line ? own->text_last + 1 : own->first_line;
    while (first <= own->last_line) {
        size_t last = piece_end(file, first, own->last_line, state->key_line);
        bool misses_key = state->key_line && (state->key_line < first || state->key_line > last);
        double score = (state->suspicion / (misses_key ? 2 : 1) + 0.2 * prior) * (0.3 + match_of(t, own, first, last)) *
                       (0.3 + prior) / (has_little_logic ? 3 : 1);
        add_piece(t, (excerpt){own->rank, first, last, state->key_line, score, reason_of(own, state), NULL}, own);
        first = last + 1;
    }
}

static bool has_suspect(const suspects *all) {
    for (size_t i = 0; i < all->known.all.count; i++)
        if (all->of[i].suspicion > 0.5)
            return true;
    return false;
}

static void add_functions(trail *t) {
    size_t first = t->out->found.count;
    for (size_t i = 0; i < t->all.known.all.count; i++) {
        const definition *own = &t->all.known.all.items[i];
        if (!own->is_container && !suspects_is_test(&t->all, own->rank))
            add_function(t, own, &t->all.of[i]);
    }
    excerpts_sort(t->out);
    if (first < t->out->found.count)
        excerpts_drop_below(t->out, FAINTEST * t->out->found.items[first].score);
}

void trail_find(const workspace_index *index, const char *report, const search_query *query, const ranking *ranked,
                excerpts *out) {
    *out = (excerpts){0};
    trail t = {.query = query, .out = out};
    suspects_start(index, report, ranked, out->sources, &t.all);
    size_t places = start_at_places(&t);
    suspects_add_report(&t.all);
    add_named_test(&t);
    suspects_spread(&t.all);
    if (places > 0 || has_suspect(&t.all))
        add_functions(&t);
    suspects_free(&t.all);
}
