#include "workspace/index/symbols.h"

#include "base/path.h"
#include "base/process.h"

#include <signal.h>
#include <uv.h>

enum { TIMEOUT_MS = 120000, LONGEST_NAME = 80, MINIFIED_LINE = 400 };

typedef LIST(symbol) symbol_list;

static bool is_plain_name(const char *name, size_t size) {
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)name[i] <= ' ' || strchr("\"'`\\/[]", name[i]))
            return false;
    return size > 1 && size <= LONGEST_NAME && !text_starts_with(name, "__anon") &&
           !text_starts_with(name, "anonymous") && !text_starts_with(name, "Anonymous") &&
           !text_starts_with(name, "anonFunc");
}

/* Fields, locals and imports say little about a file. Python's methods are "member", as are C's fields. */
static bool is_worth_listing(const char *kind, size_t kind_size, const char *scope, size_t scope_size,
                             const char *extension) {
    if (text_is_among(kind, kind_size, "member"))
        return text_starts_with(extension, "py");
    if (text_is_among(kind, kind_size, "variable constant var const"))
        return scope_size == 0 || text_starts_with(scope, "package");
    return !text_is_among(kind, kind_size,
                          "field local parameter label package packageName namespace unknown anonMember implementation "
                          "enumerator enumConstant property heredoc methodSpec receiver");
}

/* A line is FIRST, LAST, KIND, SCOPE'S KIND and NAME, between tabs. */
static void parse_tag(const char *line, const char *extension, symbol_list *found) {
    enum { FIRST, LAST, KIND, SCOPE, NAME, FIELDS };
    const char *field[FIELDS] = {line};
    size_t sizes[FIELDS];
    for (int i = 0; i < NAME; i++) {
        sizes[i] = strcspn(field[i], "\t\n");
        if (field[i][sizes[i]] != '\t')
            return;
        field[i + 1] = field[i] + sizes[i] + 1;
    }
    sizes[NAME] = strcspn(field[NAME], "\r\n");
    if (is_plain_name(field[NAME], sizes[NAME]) &&
        is_worth_listing(field[KIND], sizes[KIND], field[SCOPE], sizes[SCOPE], extension))
        LIST_PUSH(found, (symbol){strtoul(field[FIRST], NULL, 10), sizes[LAST] ? strtoul(field[LAST], NULL, 10) : 0,
                                  field[NAME], sizes[NAME]});
}

static int by_line(const void *left, const void *right) {
    const symbol *a = left;
    const symbol *b = right;
    if (a->first_line != b->first_line)
        return a->first_line < b->first_line ? -1 : 1;
    return (a->name > b->name) - (a->name < b->name);
}

/* Reads the tags up to the line that ends one text's. NULL if the output stops before it. */
static const char *parse_reply(const char *output, symbol_job *job) {
    symbol_list found = {0};
    for (const char *end; (end = strchr(output, '\n')) && !text_starts_with(output, "{\"_type\": \"completed\"");) {
        parse_tag(output, job->extension, &found);
        output = end + 1;
    }
    const char *end = strchr(output, '\n');
    if (end && found.count)
        qsort(found.items, found.count, sizeof(symbol), by_line);
    for (size_t i = 0; end && i < found.count; i++)
        buffer_format(&job->table, "%zu %zu %.*s\n", found.items[i].first_line, found.items[i].last_line,
                      (int)found.items[i].name_size, found.items[i].name);
    free(found.items);
    return end ? end + 1 : NULL;
}

static bool is_wanted(const symbol_job *job) {
    if (!job->extension || job->text->size == 0)
        return false;
    size_t lines = 1;
    for (const char *at = job->text->data; (at = strchr(at, '\n')); at++)
        lines++;
    return job->text->size / lines < MINIFIED_LINE;
}

/* ctags gets texts under made-up names, on standard input and with no options from anywhere else: it never sees the
 * workspace, a file's name or a secret. */
static hearth_status run_ctags(const char *program, const buffer *input, buffer *output, hearth_error *error) {
    const char *const arguments[] = {program,
                                     "--options=NONE",
                                     "--_interactive",
                                     "--output-format=xref",
                                     "--_xformat=%n\t%e\t%K\t%p\t%N",
                                     "--map-TypeScript=+.tsx",
                                     "--map-TypeScript=+.mts",
                                     "--map-TypeScript=+.cts",
                                     "--map-JavaScript=+.cjs",
                                     "--extras=-{subparser}",
                                     NULL};
    static const char *const environment[] = {NULL};
    process_result result;
    TRY(process_run(&(process_options){.arguments = arguments,
                                       .environment = environment,
                                       .folder = "/",
                                       .input = input->data,
                                       .input_size = input->size,
                                       .on_output = process_collect,
                                       .on_errors = process_discard,
                                       .context = output,
                                       .timeout_ms = TIMEOUT_MS},
                    &result, error));
    /* Ctrl-C reaches ctags too. That is no fault of the text, and must not be remembered as one. */
    if (!result.timed_out && (result.signal == SIGINT || result.signal == SIGTERM || result.signal == SIGKILL))
        return FAIL(error, HEARTH_CANCELLED, "indexing was interrupted");
    return output->size ? HEARTH_OK : FAIL(error, HEARTH_IO, "%s does not work; install Hearth again", program);
}

/* Moves *next past the jobs that were answered, and past the one that stopped ctags. */
static hearth_status extract_from(symbol_job *jobs, size_t count, size_t *next, hearth_error *error) {
    buffer input = {0};
    buffer output = {0};
    for (size_t i = *next; i < count; i++) {
        if (!jobs[i].extension)
            continue;
        buffer_format(&input, "{\"command\":\"generate-tags\",\"filename\":\"x.%s\",\"size\":%zu}\n", jobs[i].extension,
                      jobs[i].text->size);
        buffer_append(&input, jobs[i].text->data, jobs[i].text->size);
    }
    /* By its whole path, so that no program in a workspace can stand in for it. */
    char *program = installed_program("lib/hearth/ctags");
    hearth_status status = input.size ? run_ctags(program, &input, &output, error) : HEARTH_OK;
    free(program);
    for (const char *at = buffer_text(&output); at && *next < count; ++*next)
        if (jobs[*next].extension)
            at = parse_reply(at, &jobs[*next]);
    buffer_free(&output);
    buffer_free(&input);
    return status;
}

hearth_status symbols_extract(symbol_job *jobs, size_t count, hearth_error *error) {
    for (size_t i = 0; i < count; i++)
        if (!is_wanted(&jobs[i]))
            jobs[i].extension = NULL;
    for (size_t next = 0; next < count;)
        TRY(extract_from(jobs, count, &next, error));
    return HEARTH_OK;
}

bool symbols_next(const char **table, symbol *next) {
    const char *end = strchr(*table, '\n');
    if (!end)
        return false;
    char *at = NULL;
    next->first_line = strtoul(*table, &at, 10);
    next->last_line = strtoul(at, &at, 10);
    next->name = MIN(at + 1, end);
    next->name_size = (size_t)(end - next->name);
    *table = end + 1;
    return true;
}
