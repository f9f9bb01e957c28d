/* A file is cut where its definitions start, and long ones again at blank lines. Each piece is scored by the query's
 * terms, counting those that are rare within the file for more. */
#include "workspace/search/excerpts.h"

#include "workspace/index/symbols.h"

#include <math.h>

enum { MOST_FILES = 8, SHORTEST = 6, LONGEST = 36, LONGEST_BYTES = 1600, WHOLE_FILE_BYTES = 900, MOST_PER_FILE = 4 };
/* Each token costs time, so a file or piece far behind the best is left out even when there is room. */
static const double FILE_MARGIN = 5;
static const double PIECE_MARGIN = 0.4;

typedef struct line_facts {
    uint64_t terms, defined; /* sets of the query's terms; `defined` are in a name that the line defines */
    bool starts_definition, defines_identifier, is_named;
} line_facts;

/* A definition starts with the comments and attributes above it. */
static size_t with_preamble(source *file, size_t line) {
    for (size_t steps = 0; line > 1 && steps < LONGEST * 2 / 3; steps++, line--) {
        if (!strchr("/*#@", *source_code(file, line - 1)))
            break;
    }
    return line;
}

static bool is_asked_for(const search_query *query, const symbol *defined) {
    uint32_t hash = term_of(defined->name, defined->name_size);
    for (size_t t = 0; t < query->count; t++)
        if (query->terms[t].hash == hash && (query->terms[t].is_identifier || !query->terms[t].is_word))
            return true;
    return false;
}

static line_facts *study_lines(const workspace_index *index, const index_entry *entry, source *file,
                               const search_query *query) {
    size_t count = source_line_count(file);
    line_facts *lines = xcalloc(count + 2, sizeof *lines);
    for (size_t line = 1; line <= count; line++) {
        size_t size = 0;
        const char *text = source_lines(file, line, line, &size);
        lines[line].terms = query_terms_in(query, text, size);
        lines[line].starts_definition = entry->role == ROLE_DOCUMENT && *text == '#';
    }
    char *table = index_symbols(index, entry);
    const char *at = table;
    for (symbol next; symbols_next(&at, &next) && next.first_line <= count;) {
        line_facts *line = &lines[next.first_line];
        line->defined |= query_terms_in(query, next.name, next.name_size);
        line->defines_identifier |= line->defined && is_asked_for(query, &next);
        lines[with_preamble(file, next.first_line)].starts_definition = true;
    }
    free(table);
    for (size_t i = 0; i < query->mentions.count; i++) {
        const mention *place = &query->mentions.items[i];
        if (place->file == entry && place->line <= count)
            lines[place->line].is_named = true;
    }
    return lines;
}

static size_t piece_end(source *file, const line_facts *lines, size_t first) {
    size_t count = source_line_count(file);
    size_t last_gap = 0;
    for (size_t last = first; last < count && file->text.size > WHOLE_FILE_BYTES; last++) {
        size_t length = last - first + 1;
        size_t size = 0;
        source_lines(file, first, last + 1, &size);
        if (length >= SHORTEST && lines[last + 1].starts_definition)
            return last;
        if (length >= LONGEST / 2 && source_is_blank(file, last))
            last_gap = last;
        if (length >= LONGEST || size > LONGEST_BYTES)
            return last_gap ? last_gap : last;
    }
    return count;
}

static double score_piece(const line_facts *lines, const excerpt *piece, const double *worth, size_t term_count) {
    double uses[QUERY_MAX_TERMS] = {0};
    double factor = 1;

    for (const line_facts *line = &lines[piece->first_line]; line <= &lines[piece->last_line]; line++) {
        for (size_t t = 0; line->terms && t < term_count; t++)
            uses[t] += (double)((line->terms >> t & 1) + 4 * (line->defined >> t & 1));
        factor = line->defines_identifier ? 2 : factor;
    }
    double score = 0;
    for (size_t t = 0; t < term_count; t++)
        score += worth[t] * factor * uses[t] / (uses[t] + 1.5);
    return score;
}

static size_t key_line(const line_facts *lines, excerpt piece, const double *worth, size_t term_count) {
    size_t best = piece.first_line;
    double most = 0;
    for (size_t line = piece.first_line; line <= piece.last_line; line++) {
        if (lines[line].is_named)
            return line;
        double score = score_piece(lines, &(excerpt){.first_line = line, .last_line = line}, worth, term_count);
        best = score > most ? line : best;
        most = MAX(most, score);
    }
    return best;
}

static void weigh_within(const line_facts *lines, size_t count, const ranking *ranked, size_t term_count,
                         double *worth) {
    for (size_t t = 0; t < term_count; t++) {
        size_t having = 0;
        for (size_t line = 1; line <= count; line++)
            having += lines[line].terms >> t & 1;
        worth[t] = having ? (0.5 + ranked->worth[t]) * log(2 + (double)count / (double)(SHORTEST * having)) : 0;
    }
}

static int by_score(const void *left, const void *right) {
    const excerpt *a = left;
    const excerpt *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->first_line > b->first_line) - (a->first_line < b->first_line);
}

/* A piece with a line that the question or log points at comes before any other. */
static void favour_named(const line_facts *lines, excerpt *pieces, size_t count) {
    double best = 0;
    for (size_t i = 0; i < count; i++)
        best = MAX(best, pieces[i].score);
    for (size_t i = 0; i < count; i++)
        for (size_t line = pieces[i].first_line; line <= pieces[i].last_line; line++)
            pieces[i].score = lines[line].is_named ? 1.2 * best + 0.1 : pieces[i].score;
}

static void add_pieces(const workspace_index *index, const ranking *ranked, size_t rank, size_t lead,
                       const search_query *query, excerpts *out) {
    source *file = &out->sources[rank];
    size_t count = source_line_count(file);
    line_facts *lines = study_lines(index, ranked->items[rank].file, file, query);
    double worth[QUERY_MAX_TERMS];
    weigh_within(lines, count, ranked, query->count, worth);
    LIST(excerpt) pieces = {0};
    for (size_t first = 1; first <= count;) {
        excerpt piece = {.rank = rank, .first_line = first, .last_line = piece_end(file, lines, first)};
        piece.score = score_piece(lines, &piece, worth, query->count);
        LIST_PUSH(&pieces, piece);
        first = piece.last_line + 1;
    }
    favour_named(lines, pieces.items, pieces.count);
    if (pieces.count)
        qsort(pieces.items, pieces.count, sizeof(excerpt), by_score);
    /* Of a file that was asked for by name alone, the start is shown. */
    double best = pieces.count ? pieces.items[0].score : 0;
    for (size_t i = 0; i < MIN(pieces.count, MOST_PER_FILE) && pieces.items[i].score >= PIECE_MARGIN * best; i++) {
        excerpt piece = pieces.items[i];
        while (piece.last_line > piece.first_line && source_is_blank(file, piece.last_line))
            piece.last_line--;
        piece.key_line = key_line(lines, piece, worth, query->count);
        double share = best > 0 ? piece.score / best : 1;
        piece.score =
            MIN(ranked->items[rank].score - ranked->items[lead].score, 1) / 2 + 2 * log(share) - 0.7 * (double)i;
        piece.reason = rank_reason(&ranked->items[rank], query);
        LIST_PUSH(&out->found, piece);
    }
    free(pieces.items);
    free(lines);
}

void excerpts_find(const workspace_index *index, const search_query *query, const ranking *ranked, excerpts *out) {
    *out = (excerpts){0};
    /* A file that is named outscores all others by far, and must not crowd out the code that it leads to. */
    size_t lead = 0;
    while (lead + 1 < ranked->count && ranked->items[lead].signals.of[SIGNAL_MENTIONED] > 0)
        lead++;
    for (size_t rank = 0; rank < MIN(ranked->count, MOST_FILES); rank++) {
        const ranked_file *file = &ranked->items[rank];
        if (file->score >= ranked->items[lead].score - FILE_MARGIN && rank_has_evidence(file) &&
            source_read(index->root, file->file->name, SOURCE_LIMIT, false, &out->sources[rank]) == EXCLUDED_NOT)
            add_pieces(index, ranked, rank, lead, query, out);
    }
    excerpts_sort(out);
}

void excerpts_sort(excerpts *all) {
    if (all->found.count)
        qsort(all->found.items, all->found.count, sizeof(excerpt), by_score);
}

void excerpts_drop_below(excerpts *all, double score) {
    for (; all->found.count > 0 && all->found.items[all->found.count - 1].score < score; all->found.count--) {
        free(all->found.items[all->found.count - 1].reason);
        free(all->found.items[all->found.count - 1].remark);
    }
}

void excerpts_free(excerpts *all) {
    for (size_t i = 0; i < RANKED_FILES; i++)
        source_free(&all->sources[i]);
    excerpts_drop_below(all, INFINITY);
    free(all->found.items);
}
