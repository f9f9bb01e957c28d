#include "workspace/search/query.h"

#include "base/path.h"
#include "workspace/names.h"

#include <ctype.h>

enum { MOST_PLACES = 96, MOST_NAMESAKES = 3, MOST_FOLLOWED = 3, LINES_BEFORE = 3 };

static bool is_stop_word(const search_query *query, const char *word, size_t size) {
    static const char words[] = "a about an and any are as at be been but by can could did do does for from had has "
                                "have how if in into is it its me my of on or our please should so some tell than that "
                                "the their them then there these they this to us was we were what when where which "
                                "while who why will with would you your explain";
    static const char on_failure[] =
        "fix find test tests fail fails failed failing failure failures error errors bug "
        "wrong broken break pass happened cause make go went going assert assertion expected got";
    return text_is_among(word, size, words) || (query->is_about_failure && text_is_among(word, size, on_failure));
}

static void add_term(search_query *query, query_term added, const char *text, size_t size) {
    for (size_t i = 0; i < query->count; i++) {
        if (query->terms[i].hash == added.hash) {
            query->terms[i].weight = MAX(query->terms[i].weight, added.weight);
            query->terms[i].is_identifier |= added.is_identifier;
            return;
        }
    }
    if (query->count == QUERY_MAX_TERMS)
        return;
    memcpy(added.text, text, MIN(size, sizeof added.text - 1));
    query->terms[query->count++] = added;
    query->filter[added.hash >> 6 & 3] |= 1ULL << (added.hash & 63);
}

typedef struct reader {
    search_query *query;
    double weight;
    const char *word; /* the identifier being split */
    size_t word_size;
    bool is_code, is_stop;
} reader;

static void take_term(uint32_t hash, unsigned kind, const char *text, size_t size, void *context) {
    reader *from = context;
    bool is_word = kind & TERM_WORD;
    bool is_whole = kind & TERM_WHOLE;
    if (is_word && !(is_whole && from->is_code) && is_stop_word(from->query, text, size)) {
        from->is_stop = is_whole;
        return;
    }
    query_term added = {hash, from->weight, is_word, .is_identifier = is_whole && (from->is_code || !is_word)};
    add_term(from->query, added, is_whole ? from->word : text, is_whole ? from->word_size : size);
}

bool is_identifier_byte(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

void query_add_text(search_query *query, const char *text, size_t size, double weight) {
    const char *previous = NULL;
    for (size_t at = 0; at < size && query->count < QUERY_MAX_TERMS; at++) {
        size_t start = at;
        while (at < size && is_identifier_byte(text[at]))
            at++;
        if (at == start) {
            previous = NULL;
            continue;
        }
        reader from = {query, weight, text + start, at - start, .is_code = at < size && strchr("(`", text[at])};
        terms_each(from.word, from.word_size, take_term, &from);
        /* Two words of prose may be one name in the code. */
        size_t joined = previous ? (size_t)(text + at - previous) : 0;
        if (previous && !from.is_stop)
            add_term(query, (query_term){.hash = term_of(previous, joined), .weight = weight}, previous, joined);
        previous = from.is_stop ? NULL : from.word;
    }
}

static void follow_line(search_query *query, const workspace_index *index, const mention *place) {
    source file;
    if (source_read(index->root, place->file->name, SOURCE_LIMIT, false, &file) == EXCLUDED_NOT &&
        place->line <= source_line_count(&file)) {
        for (size_t line = place->line; line > 0 && line + LINES_BEFORE >= place->line; line--) {
            size_t size = 0;
            const char *text = source_lines(&file, line, line, &size);
            query_add_text(query, text, size, place->weight / (line == place->line ? 2 : 4));
        }
    }
    source_free(&file);
}

static void add_mention(search_query *query, mention place) {
    for (size_t i = 0; i < query->mentions.count; i++)
        if (query->mentions.items[i].file == place.file && query->mentions.items[i].line == place.line)
            return;
    LIST_PUSH(&query->mentions, place);
}

/* A tool may have run in a folder below the root, or in a copy of the workspace elsewhere. */
static void add_place(search_query *query, const workspace_index *index, const char *path, size_t line, double weight) {
    const char *inside = name_inside(index->root, path);
    const char *name = inside ? inside : path;
    while (text_starts_with(name, "./") || text_starts_with(name, "../"))
        name = strchr(name, '/') + 1;
    index_entry *exact = index_find(index, name);
    if (exact && entry_exclusion(exact)) {
        LIST_PUSH(&query->withheld, exact);
    } else if (exact && !exact->is_folder) {
        add_mention(query, (mention){exact, line, weight});
    } else if (!exact) {
        const index_entry *found[MOST_NAMESAKES + 1];
        size_t count = 0;
        const char *part = path_name(name);
        for (size_t i = 0; i < index->files.count && count <= MOST_NAMESAKES; i++) {
            const index_entry *file = index->files.items[i];
            if (*file->part == *part && text_equals(file->part, part) &&
                (name_ends_with(file->name, name) || (file->part != file->name && name_ends_with(name, file->name))))
                found[count++] = file;
        }
        for (size_t i = 0; count <= MOST_NAMESAKES && i < count; i++)
            add_mention(query, (mention){found[i], line, weight / (double)count});
    }
}

static size_t line_after(const char *rest) {
    static const char *const links[] = {":", "(", "\", line ", " line ", " on line ", ":line "};
    for (size_t i = 0; i < COUNT_OF(links); i++)
        if (text_starts_with(rest, links[i]) && isdigit((unsigned char)rest[strlen(links[i])]))
            return strtoul(rest + strlen(links[i]), NULL, 10);
    return 0;
}

static bool is_path_byte(char byte) { return is_identifier_byte(byte) || (byte && strchr("./\\-+@", byte)); }

static bool looks_like_path(const char *path) {
    const char *dot = strrchr(path_name(path), '.');
    return dot ? isalpha((unsigned char)dot[1]) : strchr(path, '/') || text_ends_with(path, "file");
}

void query_add_places(search_query *query, const workspace_index *index, const char *text, double weight) {
    size_t first = query->mentions.count;
    size_t places = 0;
    for (const char *at = text; *at && places < MOST_PLACES; at += *at != '\0') {
        const char *start = at;
        while (is_path_byte(*at))
            at++;
        size_t size = (size_t)(at - start);
        while (size > 0 && start[size - 1] == '.')
            size--;
        if (size < 3)
            continue;
        char *path = xmemdup(start, size);
        for (char *slash = path; (slash = strchr(slash, '\\'));)
            *slash = '/';
        if (looks_like_path(path)) {
            /* A log also lists files that it merely passed. */
            size_t line = line_after(at);
            add_place(query, index, path, line, line || weight >= 1 ? weight : weight / 3);
            places++;
        }
        free(path);
    }
    for (size_t i = first, followed = 0; i < query->mentions.count && followed < MOST_FOLLOWED; i++) {
        if (query->mentions.items[i].line) {
            follow_line(query, index, &query->mentions.items[i]);
            followed++;
        }
    }
}

typedef struct matcher {
    const search_query *query;
    uint64_t found;
} matcher;

static void match_term(uint32_t hash, unsigned kind, const char *text, size_t size, void *context) {
    (void)kind, (void)text, (void)size;
    matcher *match = context;
    if (!(match->query->filter[hash >> 6 & 3] >> (hash & 63) & 1))
        return;
    for (size_t t = 0; t < match->query->count; t++)
        match->found |= (uint64_t)(match->query->terms[t].hash == hash) << t;
}

uint64_t query_terms_in(const search_query *query, const char *text, size_t size) {
    matcher match = {query, 0};
    terms_each(text, size, match_term, &match);
    return match.found;
}

void query_free(search_query *query) {
    free(query->mentions.items);
    free(query->withheld.items);
    *query = (search_query){0};
}
