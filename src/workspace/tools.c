#include "workspace/tools.h"

#include "workspace/names.h"

enum { READ_LINES = 80 };

json_t *tools_describe(void) {
    static const char tools[] =
        "[{\"type\": \"function\", \"function\": {\"name\": \"read_file\", \"description\": \"Read part of a file.\","
        "  \"parameters\": {\"type\": \"object\", \"required\": [\"path\"], \"properties\": {"
        "    \"path\": {\"type\": \"string\"}, \"first_line\": {\"type\": \"integer\"}}}}},"
        " {\"type\": \"function\", \"function\": {\"name\": \"search\","
        "  \"description\": \"Find code by names or words.\","
        "  \"parameters\": {\"type\": \"object\", \"required\": [\"query\"], \"properties\": {"
        "    \"query\": {\"type\": \"string\"}}}}}]";
    return json_loads(tools, 0, NULL);
}

static void say(const plan *p, json_t *segments, const char *text) {
    json_array_append_new(segments, segment_of_text(p->model, "turn", text, "a tool's answer"));
}

static json_t *lines_within(const plan *p, const char *name, source *file, size_t first, size_t budget) {
    size_t count = source_line_count(file);
    char *remark = xformat(" of %zu lines", count);
    json_t *segment = NULL;
    for (size_t lines = MIN(count - first + 1, READ_LINES); lines > 0 && !segment; lines = lines * 2 / 3) {
        segment = segment_of_lines(p->model, "code", name, file, first, first + lines - 1, remark, "the model read it");
        if (segment_count(segment, "tokens") > budget) {
            json_decref(segment);
            segment = NULL;
        }
    }
    free(remark);
    return segment;
}

static void read_file(plan *p, const json_t *arguments, size_t budget, json_t *segments) {
    const char *path = json_text_at(arguments, "path", "");
    const char *name = name_inside(p->index->root, path);
    name = name ? name : path + (text_starts_with(path, "./") ? 2 : 0);
    size_t first = (size_t)MAX(json_integer_at(arguments, "first_line", 1), 1);
    const index_entry *entry = index_find_file(p->index, name);
    source file = {0};
    if (!entry || source_read(p->index->root, entry->name, SOURCE_LIMIT, false, &file) != EXCLUDED_NOT) {
        plan_notice(p, "The model was refused %.200s.", path);
        say(p, segments, "There is no such file, or it may not be read.");
    } else if (first > source_line_count(&file)) {
        say(p, segments, "The file has fewer lines.");
    } else {
        plan_notice(p, "The model read %s from line %zu.", entry->name, first);
        json_array_append_new(segments, lines_within(p, entry->name, &file, first, budget));
    }
    source_free(&file);
}

static void search(plan *p, const json_t *arguments, size_t budget, json_t *segments) {
    const char *text = json_text_at(arguments, "query", "");
    search_query query = {0};
    ranking *ranked = xcalloc(1, sizeof *ranked);
    query_add_text(&query, text, strlen(text), 1);
    query_add_places(&query, p->index, text, 1);
    rank_files(p->index, &query, ranked);
    code_add(p, &query, ranked, budget, segments);
    plan_notice(p, "The model searched for \"%.200s\".", text);
    query_free(&query);
    free(ranked);
}

json_t *tools_run(plan *p, const json_t *call, size_t budget) {
    json_t *arguments = json_loads(json_text_at(call, "arguments", ""), 0, NULL);
    json_t *segments = json_array();
    const char *name = json_text_at(call, "name", "");
    if (text_equals(name, "read_file"))
        read_file(p, arguments, budget, segments);
    else if (text_equals(name, "search"))
        search(p, arguments, budget, segments);
    else
        say(p, segments, "There is no such tool.");
    if (json_array_size(segments) == 0)
        say(p, segments, "There is nothing more to show.");
    json_decref(arguments);
    return segments;
}
