#include "workspace/failure/definitions.h"

#include "workspace/index/symbols.h"

enum { MOST_FILES = 24, LONGEST_HEAD = 16, SHORT_TEXT = 3, MOST_LINES = 2000 };

/* For languages of which ctags does not say where a definition ends. */
static size_t end_by_indent(source *file, size_t first) {
    size_t indent = source_indent(file, first);
    size_t last = first;
    for (size_t line = first + 1; line <= MIN(source_line_count(file), first + MOST_LINES); line++) {
        const char *code = source_code(file, line);
        if (source_is_blank(file, line))
            continue;
        if (source_indent(file, line) <= indent && !strchr("{)", *code) && !text_starts_with(code, "where"))
            return source_indent(file, line) == indent && (strchr("}]", *code) || text_starts_with(code, "end")) ? line
                                                                                                                 : last;
        last = line;
    }
    return last;
}

static void find_documentation(source *file, definition *found) {
    static const char quotes[] = "\"\"\"";
    for (size_t line = found->first_line + 1; line <= MIN(found->last_line, found->first_line + LONGEST_HEAD); line++) {
        const char *code = source_code(file, line);
        code += *code == 'r';
        if (!text_starts_with(code, quotes))
            continue;
        const char *end = strstr(code + strlen(quotes), quotes);
        size_t last = line;
        while (end && last < found->last_line && source_code(file, last + 1) <= end)
            last++;
        if (last - line >= SHORT_TEXT) {
            found->text_first = line;
            found->text_last = last;
        }
        return;
    }
}

/* What is mostly other definitions contains them. Otherwise they are its locals. */
static void add_outermost(definitions *out, const definition *found, size_t count) {
    for (size_t i = 0; i < count;) {
        definition own = found[i++];
        size_t inner = i;
        size_t covered = own.text_last - own.text_first;
        for (size_t end = 0; inner < count && found[inner].first_line <= own.last_line; inner++) {
            covered += found[inner].first_line > end ? found[inner].last_line - found[inner].first_line + 1 : 0;
            end = MAX(end, found[inner].last_line);
        }
        own.is_container = inner > i + 1 && 3 * covered > own.last_line - own.first_line;
        own.namesake = definitions_named(out, own.name, own.name_size);
        json_object_setn_new_nocheck(out->by_name, own.name, own.name_size, json_integer((json_int_t)out->all.count));
        LIST_PUSH(&out->all, own);
        i = own.is_container ? i : inner;
    }
}

static void add_file(definitions *out, size_t rank, source *file, const char *table) {
    LIST(definition) found = {0};
    for (symbol next; symbols_next(&table, &next) && next.first_line <= source_line_count(file);) {
        definition own = {.rank = rank, .first_line = next.first_line, .name = next.name, .name_size = next.name_size};
        own.last_line = next.last_line >= next.first_line ? MIN(next.last_line, source_line_count(file))
                                                          : end_by_indent(file, next.first_line);
        find_documentation(file, &own);
        LIST_PUSH(&found, own);
    }
    add_outermost(out, found.items, found.count);
    free(found.items);
}

void definitions_read(const workspace_index *index, const ranking *ranked, source *sources, definitions *out) {
    *out = (definitions){.by_name = json_object()};
    for (size_t rank = 0; rank < ranked->count && out->tables.count < MOST_FILES; rank++) {
        const ranked_file *found = &ranked->items[rank];
        bool is_wanted = found->file->role == ROLE_CODE || found->signals.of[SIGNAL_MENTIONED] > 0 ||
                         (found->file->role == ROLE_TEST && found->signals.defined);
        if (!is_wanted || source_read(index->root, found->file->name, SOURCE_LIMIT, false, &sources[rank]))
            continue;
        LIST_PUSH(&out->tables, index_symbols(index, found->file));
        add_file(out, rank, &sources[rank], out->tables.items[out->tables.count - 1]);
    }
}

size_t definitions_named(const definitions *known, const char *name, size_t size) {
    const json_t *found = json_object_getn(known->by_name, name, size);
    return found ? (size_t)json_integer_value(found) : NO_DEFINITION;
}

size_t definitions_around(const definitions *known, size_t rank, size_t line) {
    for (size_t i = known->all.count; i-- > 0;) {
        const definition *found = &known->all.items[i];
        if (found->rank == rank && found->first_line <= line && line <= found->last_line)
            return found->is_container ? NO_DEFINITION : i;
    }
    return NO_DEFINITION;
}

void definitions_free(definitions *known) {
    free(known->all.items);
    string_list_free(&known->tables);
    json_decref(known->by_name);
}
