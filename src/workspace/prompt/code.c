/* Turns excerpts into segments, within a budget and without repeating what the prompt already has. */
#include "workspace/failure/trail.h"
#include "workspace/prompt/plan.h"

enum { LEAST_TOKENS = 24, MOST_POINTERS = 2, MOST_MISFITS = 3, MOST_RUNNERS_UP = 16 };

static bool covers(const json_t *segment, const char *name, size_t line) {
    return text_equals(segment_path(segment), name) && segment_count(segment, "first_line") <= line &&
           line <= segment_count(segment, "last_line");
}

static bool is_among(const json_t *segments, const char *name, const excerpt *piece) {
    for (size_t i = 0; i < json_array_size(segments); i++) {
        const json_t *segment = json_array_get(segments, i);
        if (segment_is(segment, "code") && covers(segment, name, piece->key_line) &&
            covers(segment, name, (piece->first_line + piece->last_line) / 2))
            return true;
    }
    return false;
}

/* A held file has no line numbers, so the model is told where the piece starts. */
static json_t *pointer_to(const plan *p, const char *name, source *file, const excerpt *piece) {
    buffer text = {0};
    const char *code = source_code(file, piece->key_line);
    buffer_format(&text, "See %s:%zu above: ", name, piece->key_line);
    append_clipped(&text, code, strcspn(code, "\n"), 100);
    buffer_puts(&text, "\n\n");
    json_t *segment = segment_make(p->model, "code", &text, piece->reason);
    segment_set_file(segment, name, file->version);
    return segment;
}

/* With `may_shrink`, a piece that is too long is narrowed around its best line. */
static json_t *piece_within(const plan *p, const char *name, source *file, excerpt piece, size_t budget,
                            bool may_shrink) {
    for (;;) {
        size_t size = 0;
        source_lines(file, piece.first_line, piece.last_line, &size);
        json_t *segment = size > budget * 16
                              ? NULL
                              : segment_of_lines(p->model, "code", name, file, piece.first_line, piece.last_line,
                                                 piece.remark ? piece.remark : "", piece.reason);
        if (segment && segment_count(segment, "tokens") <= budget)
            return segment;
        json_decref(segment);
        if (!may_shrink || piece.first_line == piece.last_line)
            return NULL;
        piece.first_line += (piece.key_line - piece.first_line + 2) / 3;
        piece.last_line -= (piece.last_line - piece.key_line + 2) / 3;
    }
}

/* A question that matches nothing is likely about the project as a whole. */
static void add_introduction(plan *p, size_t budget, json_t *segments) {
    enum { LINES = 30 };
    const entry_list *top = &p->index->top->children;
    for (size_t i = 0; i < top->count; i++) {
        const char *name = top->items[i]->name;
        if (!text_starts_with(name, "README") || !index_find_file(p->index, name) || plan_held_file(p, name))
            continue;
        source file;
        source_read(p->index->root, name, SOURCE_LIMIT, false, &file);
        excerpt piece = {.first_line = 1,
                         .key_line = 1,
                         .last_line = MIN(source_line_count(&file), LINES),
                         .reason = (char[]){"introduces the project"}};
        if (piece.last_line > 0 && !is_among(p->shown, name, &piece))
            json_array_append_new(segments, piece_within(p, name, &file, piece, budget, true));
        source_free(&file);
        return;
    }
}

/* Names cost a few tokens each, and let the model say where else to look. */
static void add_runners_up(const plan *p, const ranking *ranked, size_t budget, json_t *segments) {
    buffer text = {0};
    for (size_t i = 0; i < MIN(ranked->count, MOST_RUNNERS_UP); i++) {
        const char *name = ranked->items[i].file->name;
        if (!rank_has_evidence(&ranked->items[i]) || segments_have_path(segments, name) ||
            segments_have_path(p->shown, name))
            continue;
        size_t before = text.size;
        buffer_format(&text, "%s %s", before ? "," : "Related files, not shown:", name);
        if (count_tokens(p->model, text.data, text.size) + 2 > budget) {
            buffer_resize(&text, before);
            break;
        }
    }
    if (text.size) {
        buffer_puts(&text, "\n\n");
        json_array_append_new(segments, segment_make(p->model, "related", &text, "the next best files, by name"));
    }
    buffer_free(&text);
}

/* Returns what is left of the budget. */
static size_t add_excerpts(const plan *p, const ranking *ranked, excerpts *all, const json_t *shown, size_t budget,
                           json_t *segments) {
    size_t pointers = 0;
    size_t misfits = 0;
    for (size_t i = 0; i < all->found.count && budget >= LEAST_TOKENS && misfits < MOST_MISFITS; i++) {
        const excerpt *piece = &all->found.items[i];
        const char *name = ranked->items[piece->rank].file->name;
        source *file = &all->sources[piece->rank];
        const held_file *held = plan_held_file(p, name);
        bool is_held = held && piece->last_line <= held->lines;
        if (is_held ? pointers++ >= MOST_POINTERS : is_among(shown, name, piece) || is_among(segments, name, piece))
            continue;
        json_t *segment =
            is_held ? pointer_to(p, name, file, piece) : piece_within(p, name, file, *piece, budget, i < 2);
        if (segment && segment_count(segment, "tokens") <= budget) {
            budget -= segment_count(segment, "tokens");
            json_array_append(segments, segment);
            /* If the best is held already, the rest is worth less time. */
            budget /= is_held && i == 0 ? 3 : 1;
        } else {
            misfits++;
        }
        json_decref(segment);
    }
    return budget;
}

void code_add(plan *p, const search_query *query, const ranking *ranked, size_t budget, json_t *segments) {
    excerpts all;
    excerpts_find(p->index, query, ranked, &all);
    size_t for_names = budget / 8;
    budget = add_excerpts(p, ranked, &all, p->shown, budget - for_names, segments);
    if (all.found.count == 0 && query->count > 0)
        add_introduction(p, budget, segments);
    if (all.found.count == 0 || !plan_held_file(p, ranked->items[all.found.items[0].rank].file->name))
        add_runners_up(p, ranked, for_names, segments);
    excerpts_free(&all);
}

/* A small model attends to what it read last, so the tests come first and the likeliest file last. A file's pieces
 * stand together and in their own order. */
static void put_in_reading_order(const plan *p, const json_t *best_first, json_t *segments) {
    size_t tests = 0;
    for (size_t i = 0; i < json_array_size(best_first); i++) {
        json_t *piece = json_array_get(best_first, i);
        const char *name = segment_path(piece);
        size_t at = segments_have_path(segments, name) ? 0 : tests;
        while (segments_have_path(segments, name) && !text_equals(segment_path(json_array_get(segments, at)), name))
            at++;
        while (text_equals(segment_path(json_array_get(segments, at)), name) &&
               segment_count(json_array_get(segments, at), "first_line") < segment_count(piece, "first_line"))
            at++;
        json_array_insert(segments, at, piece);
        tests += index_find_file(p->index, name)->role == ROLE_TEST;
    }
}

bool code_add_trail(plan *p, const char *report, size_t budget, json_t *segments) {
    excerpts all;
    trail_find(p->index, report, &p->query, &p->ranked, &all);
    json_t *best_first = json_array();
    add_excerpts(p, &p->ranked, &all, NULL, budget, best_first);
    put_in_reading_order(p, best_first, segments);
    json_decref(best_first);
    bool is_found = all.found.count > 0;
    excerpts_free(&all);
    return is_found;
}
