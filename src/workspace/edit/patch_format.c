/* What the model is told, and the grammar that holds it to that. Small models misquote code and drift into talk; under
 * the grammar they can do neither. */
#include "workspace/edit/patch.h"

#include "base/file.h"
#include "base/path.h"
#include "workspace/edit/lines.h"
#include "workspace/source.h"
#include "workspace/workspace.h"

const char patch_instructions[] = "Now edit the repository's code above with SEARCH and REPLACE blocks, as before. "
                                  "Quote only the few lines that have to change.";

/* As a turn of its own, it also teaches a small model to stop. Inside the instructions it would only be copied. */
json_t *patch_example(void) {
    return json_pack("{s:s, s:s}", "question",
                     "First, an example that has nothing to do with this.\n\ndemo/box.js:1-4\n```\nconst unit = "
                     "\"cm\";\nconst width = 2, height = 5;\n"
                     "const area = width + height;\nshow(area, unit);\n```\n\n"
                     "Answer with a block for each edit: under SEARCH the old lines, copied exactly (none for a new "
                     "file), then the lines that replace them.\n\nTask: it shows 7, not 10",
                     "answer",
                     "File: demo/box.js\n<<<<<<< SEARCH\nconst area = width + height;\n=======\n"
                     "const area = width * height;\n>>>>>>> REPLACE");
}

/* Grammars are compiled for each request, so a pin of any size must not make one slow. */
enum { MOST_LINES = 20000 };

/* A model that has lost its way in new code starts another block, a fence or a rule, so CODE has none of them. */
static const char grammar_frame[] =
    "start: BLOCK (\"\\n\" \"\\n\"? BLOCK)* \"\\n\"?\n"
    "LINE: /[^\\n\\r\\x00]*\\n/ & ~/(<<<<|>>>>)[^\\n]*\\n/ & ~/={7}[ \\t]*\\n/\n"
    "PROSE: \"=======\\n\" LINE* \">>>>>>> REPLACE\"\n"
    "CODE: \"=======\\n\" (LINE & ~/(```|<<|===|File:|Task:)[^\\n]*\\n/)* \">>>>>>> REPLACE\"\n"
    "OPEN: \"\\n<<<<<<< SEARCH\\n\"\n"
    "BLOCK: \"File: \" EDIT\n"
    "EDIT: ";

static const char *replacement_rule(const char *name) {
    static const char *const prose[] = {".md", ".mdx", ".markdown", ".rst", ".txt"};
    for (size_t i = 0; i < COUNT_OF(prose); i++)
        if (text_ends_with(name, prose[i]))
            return " PROSE";
    return " CODE";
}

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
    if (lines.count)
        append_quotes(out, &lines, shown, budget);
    buffer_puts(out, replacement_rule(name));
    free(shown);
    free(lines.items);
    source_free(&file);
}

/* Whether `name` is still to be given a branch of the rule EDIT; if so, starts that. */
static bool start_branch(buffer *out, json_t *done, const char *name) {
    if (!name || json_object_get(done, name))
        return false;
    buffer_puts(out, json_object_size(done) ? "\n  | " : "");
    json_object_set_new(done, name, json_true());
    append_json(out, json_string(name));
    buffer_puts(out, " OPEN ");
    return true;
}

static bool could_be_new_file(const char *root, const char *word, const json_t *shown) {
    bool is_like_name =
        strchr(word, '.') || (text_ends_with(word, "file") && word[0] >= 'A' && word[0] <= 'Z' && word[4]);
    for (size_t i = 0; i < json_array_size(shown); i++)
        is_like_name &= !text_equals(path_name(json_text_at(json_array_get(shown, i), "path", "")), word);
    char *path = NULL;
    bool is_free = is_like_name && workspace_safe_path(root, word, &path, NULL) == HEARTH_OK &&
                   file_lstat(path).kind == FILE_ABSENT;
    free(path);
    return is_free;
}

/* Left free to invent a name, a small model takes that way out of quoting. */
static void append_new_files(buffer *out, const char *root, const char *task, const json_t *segments, json_t *done) {
    static const char between_words[] = " \t\r\n\"'`()[]{}<>,;:!?=*";
    for (const char *at = task; *(at += strspn(at, between_words)); at += strcspn(at, between_words)) {
        size_t size = strcspn(at, between_words);
        while (size && at[size - 1] == '.')
            size--;
        char *word = xmemdup(at, size);
        if (could_be_new_file(root, word, segments) && start_branch(out, done, word))
            buffer_puts(out, replacement_rule(word));
        free(word);
    }
}

hearth_status patch_grammar(const char *root, const char *task, const json_t *segments, char **grammar,
                            hearth_error *error) {
    json_t *done = json_object();
    buffer text = {0};
    buffer_puts(&text, grammar_frame);
    size_t budget = MOST_LINES;
    for (size_t i = 0; i < json_array_size(segments); i++) {
        const char *name = json_text_at(json_array_get(segments, i), "path", NULL);
        if (start_branch(&text, done, name))
            append_file(&text, root, name, segments, &budget);
    }
    append_new_files(&text, root, task, segments, done);
    bool has_files = json_object_size(done) > 0;
    json_decref(done);
    *grammar = has_files ? xformat("%s\n", text.data) : NULL;
    buffer_free(&text);
    return has_files
               ? HEARTH_OK
               : FAIL(error, HEARTH_NOT_FOUND, "no code matches the instruction; name the file to change or make");
}
