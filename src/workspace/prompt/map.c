#include "workspace/prompt/map.h"

#include "workspace/index/symbols.h"
#include "workspace/search/graph.h"

#include <ctype.h>
#include <math.h>

enum { MOST_NAMES = 16, FEWEST_TOKENS_PER_FILE = 4 };

typedef struct map_name {
    char *text;
    size_t order;
    double value;
} map_name;

/* Whatever has a value at or above some threshold is shown. */
typedef struct map_file {
    const index_entry *file;
    double value;
    LIST(map_name) names;
} map_file;

typedef LIST(map_file) map_files;
typedef LIST(double) value_list;

static int descending(double a, double b, size_t a_order, size_t b_order) {
    return a != b ? (a < b) - (a > b) : (a_order > b_order) - (a_order < b_order);
}

static int files_by_value(const void *left, const void *right) {
    const map_file *a = left;
    const map_file *b = right;
    return descending(a->value, b->value, a->file->number, b->file->number);
}

static int files_by_path(const void *left, const void *right) {
    return descending(0, 0, ((const map_file *)left)->file->number, ((const map_file *)right)->file->number);
}

static int names_by_value(const void *left, const void *right) {
    const map_name *a = left;
    const map_name *b = right;
    return descending(a->value, b->value, a->order, b->order);
}

static int names_by_order(const void *left, const void *right) {
    return descending(0, 0, ((const map_name *)left)->order, ((const map_name *)right)->order);
}

static int by_size(const void *left, const void *right) {
    return descending(*(const double *)left, *(const double *)right, 0, 0);
}

static bool has_name(const map_file *entry, size_t count, const char *text) {
    for (size_t i = 0; i < count; i++)
        if (text_equals(entry->names.items[i].text, text))
            return true;
    return false;
}

/* Referenced, long and named like a type is what a file is about. */
static double worth_of(const reference_graph *graph, const symbol *defined) {
    double flow = graph_flow(graph, term_of(defined->name, defined->name_size));
    size_t lines = defined->last_line > defined->first_line ? defined->last_line - defined->first_line : 0;
    bool is_type = isupper((unsigned char)defined->name[0]) && islower((unsigned char)defined->name[1]);
    return sqrt(flow + 0.001) * log(3.0 + (double)lines) * (is_type ? 2 : 1);
}

static void choose_names(const workspace_index *index, const reference_graph *graph, map_file *entry) {
    char *table = index_symbols(index, entry->file);
    const char *at = table;
    for (symbol next; symbols_next(&at, &next);) {

        LIST_PUSH(&entry->names,
                  (map_name){xmemdup(next.name, next.name_size), entry->names.count, worth_of(graph, &next)});
    }
    free(table);
    if (entry->names.count == 0)
        return;
    qsort(entry->names.items, entry->names.count, sizeof(map_name), names_by_value);
    size_t kept = 0;
    for (size_t i = 0; i < entry->names.count; i++) {
        map_name name = entry->names.items[i];
        if (kept == MOST_NAMES || has_name(entry, kept, name.text)) {
            free(name.text);
            continue;
        }
        name.value = entry->value / (1 + 0.15 * (double)kept);
        entry->names.items[kept++] = name;
    }
    entry->names.count = kept;
    qsort(entry->names.items, kept, sizeof(map_name), names_by_order);
}

static map_files choose_files(const workspace_index *index, size_t most) {
    reference_graph graph;
    graph_rank(index, &graph);
    map_files files = {0};
    for (size_t f = 0; f < index->files.count; f++) {
        const index_entry *file = index->files.items[f];
        bool is_at_top = file->part == file->name && *file->name != '.';
        double least = file->role == ROLE_FOREIGN ? 0.001 : is_at_top ? 0.1 : 0.01;
        /* The small slope breaks ties, so that a threshold can fall between any two. */
        LIST_PUSH(&files, (map_file){.file = file, .value = sqrt(graph.rank[f] + least) * (1 - 1e-9 * (double)f)});
    }
    qsort(files.items, files.count, sizeof(map_file), files_by_value);
    files.count = MIN(files.count, most);
    qsort(files.items, files.count, sizeof(map_file), files_by_path);
    for (size_t i = 0; i < files.count; i++)
        choose_names(index, &graph, &files.items[i]);
    graph_free(&graph);
    return files;
}

static json_t *render(hearth_model *model, const workspace_index *index, const map_files *files, double threshold) {
    buffer text = {0};
    json_t *entries = json_object();
    buffer_puts(&text, "Repository map (files and the main names that they define):\n");
    for (const map_file *entry = files->items; entry < files->items + files->count; entry++) {
        if (entry->value < threshold)
            continue;
        json_t *names = json_array();
        buffer_puts(&text, entry->file->name);
        for (size_t i = 0; i < entry->names.count; i++) {
            if (entry->names.items[i].value < threshold)
                continue;
            buffer_format(&text, "%s %s", json_array_size(names) ? "," : ":", entry->names.items[i].text);
            json_array_append_new(names, json_from_text(entry->names.items[i].text));
        }
        buffer_putc(&text, '\n');
        json_object_set_new(entries, entry->file->name,
                            json_pack("{s:I, s:o}", "outline", (json_int_t)entry->file->outline, "names", names));
    }
    bool is_partial = json_object_size(entries) < index->files.count;
    buffer_puts(&text, is_partial ? "(and more files)\n\n" : "\n");
    json_t *map = segment_make(model, "map", &text, is_partial ? "the most referenced files and names" : "every file");
    json_object_set_new(map, "entries", entries);
    json_object_set_new(map, "is_partial", json_boolean(is_partial));
    return map;
}

static value_list thresholds_of(const map_files *files) {
    value_list values = {0};
    for (size_t f = 0; f < files->count; f++) {
        LIST_PUSH(&values, files->items[f].value);
        for (size_t i = 0; i < files->items[f].names.count; i++)
            LIST_PUSH(&values, files->items[f].names.items[i].value);
    }
    if (values.count)
        qsort(values.items, values.count, sizeof(double), by_size);
    return values;
}

json_t *map_make(hearth_model *model, const workspace_index *index, size_t budget) {
    if (index->files.count == 0)
        return NULL;
    map_files files = choose_files(index, budget / FEWEST_TOKENS_PER_FILE);
    value_list thresholds = thresholds_of(&files);
    json_t *best = NULL;
    for (size_t low = 0, high = MIN(thresholds.count, budget); low < high;) {
        size_t middle = (low + high) / 2;
        json_t *map = render(model, index, &files, thresholds.items[middle]);
        bool fits = segment_count(map, "tokens") <= budget;
        json_decref(fits ? best : map);
        best = fits ? map : best;
        low = fits ? middle + 1 : low;
        high = fits ? high : middle;
    }
    for (size_t f = 0; f < files.count; f++) {
        for (size_t i = 0; i < files.items[f].names.count; i++)
            free(files.items[f].names.items[i].text);
        free(files.items[f].names.items);
    }
    free(files.items);
    free(thresholds.items);
    return best;
}

static bool defines(const char *table, const char *name) {
    for (symbol next; symbols_next(&table, &next);)
        if (next.name_size == strlen(name) && memcmp(next.name, name, next.name_size) == 0)
            return true;
    return false;
}

static void correct_entry(const workspace_index *index, const index_entry *file, const json_t *names, buffer *text) {
    char *table = index_symbols(index, file);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (defines(table, name))
            continue;
        if (text->size == 0)
            buffer_format(text, "Correction to the map: %s no longer defines %s", file->name, name);
        else
            buffer_format(text, ", %s", name);
    }
    const char *at = table;
    size_t listed = 0;
    for (symbol next; text->size && file->symbol_count <= MOST_NAMES && symbols_next(&at, &next);)
        buffer_format(text, "%s%.*s", listed++ ? ", " : "; it now defines ", (int)next.name_size, next.name);
    if (text->size)
        buffer_puts(text, ".\n\n");
    free(table);
}

bool map_corrections(hearth_model *model, const workspace_index *index, const json_t *map, json_t *corrections) {
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (json_object_get(map, "entries"), name, entry) {
        const index_entry *file = index_find(index, name);
        if (file && (file->is_folder || entry_exclusion(file)))
            return false;
        buffer text = {0};
        if (!file)
            buffer_format(&text, "Correction to the map: %s no longer exists.\n\n", name);
        else if ((json_int_t)file->outline != json_integer_at(entry, "outline", 0))
            correct_entry(index, file, json_object_get(entry, "names"), &text);
        if (text.size == 0)
            continue;
        json_t *correction = segment_make(model, "change", &text, "corrects the map");
        segment_set_file(correction, name, file ? file->version : (digest){0});
        json_array_append_new(corrections, correction);
    }
    return true;
}
