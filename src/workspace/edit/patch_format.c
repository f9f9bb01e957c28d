/* What the model is told, and the grammar that holds it to that. Small models misquote code and drift into talk; under
 * the grammar they can do neither. */
#include "workspace/edit/patch.h"

#include "workspace/edit/lines.h"
#include "workspace/source.h"

const char patch_instructions[] =
    "Make the change that is asked for. Answer only with blocks like this example:\n\n"
    "File: app/greet.py\n<<<<<<< SEARCH\n    return \"Helo \" + name\n=======\n    return \"Hello \" + name\n"
    ">>>>>>> REPLACE\n\n"
    "SEARCH is an exact copy of the few lines that must change. REPLACE is what takes their place. "
    "For a new file, leave SEARCH empty.";

/* Grammars are compiled for each request, so a pin of any size must not make one slow. */
enum { MOST_LINES = 20000 };

static const char grammar_frame[] =
    "start: BLOCK (\"\\n\" \"\\n\"? BLOCK){0,11} \"\\n\"?\n"
    "BLOCK: \"File: \" QUOTE \"=======\\n\" LINE* \">>>>>>> REPLACE\"\n"
    "LINE: /[^\\n\\r\\x00]*\\n/ & ~/(<<<<|>>>>)[^\\n]*\\n/ & ~/={7}[ \\t]*\\n/\n"
    "OPEN: \"\\n<<<<<<< SEARCH\\n\"\n"
    "NEW_FILE: (/([A-Za-z0-9_.-]{1,40}\\/){0,6}([A-Za-z0-9_.-]{0,60}\\.[A-Za-z0-9]{1,10}|[A-Z][a-z]+file)/ & ~NAME) "
    "OPEN\n";

static void append_json(buffer *out, json_t *value) {
    json_append_to(out, value, JSON_COMPACT);
    json_decref(value);
}

static json_t *line_string(text_line line) { return json_sprintf("%.*s\n", (int)line.size, line.text); }

/* The lines of `file` that some segment shows. */
static bool *shown_lines(const json_t *segments, const char *name, size_t count) {
    bool *shown = xcalloc(count + 1, sizeof *shown);
    for (size_t i = 0; i < json_array_size(segments); i++) {
        const json_t *segment = json_array_get(segments, i);
        bool is_pointer =
            text_equals(json_text_at(segment, "kind", NULL), "code") && !json_object_get(segment, "first_line");
        if (is_pointer || !text_equals(json_text_at(segment, "path", NULL), name))
            continue;
        size_t last = MIN((size_t)json_integer_at(segment, "last_line", (int64_t)count), count);
        for (size_t line = (size_t)MAX(json_integer_at(segment, "first_line", 1), 1); line <= last; line++)
            shown[line - 1] = true;
    }
    return shown;
}

/* Any run of the shown lines, but for a single line that the file has twice. */
static void append_quotes(buffer *out, const line_list *lines, const bool *shown, size_t *budget) {
    json_t *counts = json_object();
    for (size_t i = 0; i < lines->count; i++) {
        text_line line = lines->items[i];
        json_object_setn_new_nocheck(counts, line.text, line.size,
                                     json_boolean(json_object_getn(counts, line.text, line.size)));
    }
    json_t *chunks = json_array();
    buffer repeated = {0};
    for (size_t i = 0; i < lines->count && *budget; i++) {
        text_line line = lines->items[i];
        if (!shown[i]) {
            /* No LINE holds a \r, so no run crosses the gap. */
            if (i > 0 && shown[i - 1])
                json_array_append_new(chunks, json_string("\r"));
            continue;
        }
        --*budget;
        json_array_append_new(chunks, line_string(line));
        if (json_is_true(json_object_getn(counts, line.text, line.size))) {
            json_object_deln(counts, line.text, line.size);
            buffer_puts(&repeated, " | ");
            append_json(&repeated, line_string(line));
        }
    }
    buffer_puts(out, "(%regex ");
    append_json(out, json_pack("{s:o}", "substring_chunks", chunks));
    buffer_format(out, " & LINE+ & ~(/[ \\t\\n]*/%s))", buffer_text(&repeated));
    buffer_free(&repeated);
    json_decref(counts);
}

static void append_file(buffer *out, const char *root, const char *name, const json_t *segments, size_t *budget) {
    source file;
    source_read(root, name, SOURCE_PINNED_LIMIT, false, &file);
    line_list lines = lines_of(file.text.data, file.text.size);
    bool *shown = shown_lines(segments, name, lines.count);
    append_json(out, json_string(name));
    buffer_puts(out, " OPEN ");
    if (lines.count)
        append_quotes(out, &lines, shown, budget);
    free(shown);
    free(lines.items);
    source_free(&file);
}

char *patch_grammar(const char *root, const json_t *segments) {
    json_t *done = json_object();
    buffer names = {0};
    buffer files = {0};
    size_t budget = MOST_LINES;
    for (size_t i = 0; i < json_array_size(segments); i++) {
        const char *name = json_text_at(json_array_get(segments, i), "path", NULL);
        if (!name || json_object_get(done, name))
            continue;
        json_object_set_new(done, name, json_true());
        buffer_puts(&names, " | ");
        append_json(&names, json_string(name));
        buffer_puts(&files, "\n  | ");
        append_file(&files, root, name, segments, &budget);
    }
    char *grammar =
        xformat("%sNAME: \".\"%s\nQUOTE: NEW_FILE%s\n", grammar_frame, buffer_text(&names), buffer_text(&files));
    buffer_free(&names);
    buffer_free(&files);
    json_decref(done);
    return grammar;
}
