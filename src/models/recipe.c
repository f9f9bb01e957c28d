#include "models/recipe.h"

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "engine/engine.h"

#define SETUP_MARK "hearth set-up: "
#define LINE_LIMIT 240
#define LINES_KEPT 3

typedef struct conversion {
    const model_observer *observer;
    buffer pins, line;
    char *last_lines[LINES_KEPT]; /* the newest last */
} conversion;

static bool take_pins(const char *data, size_t size, void *context) {
    return process_collect(data, size, &((conversion *)context)->pins);
}

static void end_line(conversion *job) {
    char *line = buffer_take(&job->line);
    if (text_starts_with(line, SETUP_MARK))
        job->observer->note("%s", line);
    else
        job->observer->progress("converting: %s", line);
    free(job->last_lines[0]);
    memmove(job->last_lines, job->last_lines + 1, (LINES_KEPT - 1) * sizeof line);
    job->last_lines[LINES_KEPT - 1] = line;
}

/* The tools write thousands of lines: each is shown as progress, and the last explain a failure. */
static bool take_log(const char *data, size_t size, void *context) {
    conversion *job = context;
    for (size_t i = 0; i < size; i++) {
        bool ends = data[i] == '\n' || data[i] == '\r';
        if (ends && job->line.size > 0)
            end_line(job);
        else if (!ends && job->line.size < LINE_LIMIT)
            buffer_putc(&job->line, data[i]);
    }
    return !job->observer->interrupted();
}

static hearth_status explain_failure(const conversion *job, const process_result *result, hearth_error *error) {
    if (job->observer->interrupted())
        return FAIL(error, HEARTH_CANCELLED, "interrupted; what was downloaded is kept");
    if (result->signal)
        return FAIL(error, HEARTH_ENGINE_FAILED, "the converter was ended by signal %d; it may have run out of memory",
                    result->signal);
    buffer tail = {0};
    for (size_t i = 0; i < LINES_KEPT; i++)
        if (job->last_lines[i])
            buffer_format(&tail, "\n  %s", job->last_lines[i]);
    hearth_status status = FAIL(error, HEARTH_ENGINE_FAILED, "the conversion failed:%s", buffer_text(&tail));
    buffer_free(&tail);
    return status;
}

static json_t *versions_of(char *pins) {
    json_t *tools = json_pack("{s:s}", "hearth", HEARTH_VERSION);
    char *rest = NULL;
    for (char *line = strtok_r(pins, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        size_t size = strcspn(line, "=");
        json_object_setn_new(tools, line, size, json_from_text(line + size + strspn(line + size, "=")));
    }
    return tools;
}

static hearth_status convert(const model_folder *folder, const char *source, const char *weights, const char *output,
                             json_t *record, const model_observer *observer, hearth_error *error) {
    char *script = installed_path("share/hearth/recipes/convert");
    const char *format = json_text_at(record, "format", "");
    const char *arguments[] = {script, format, weights, folder->name, source, folder->work, output, NULL};
    conversion job = {.observer = observer};
    process_options options = {.arguments = arguments, .on_output = take_pins, .on_errors = take_log, .context = &job};
    process_result result;
    hearth_status status = process_run(&options, &result, error);
    if (status == HEARTH_OK && !process_succeeded(&result))
        status = explain_failure(&job, &result, error);
    char *pins = buffer_take(&job.pins);
    json_object_set_new(record, "tools", versions_of(pins));
    for (size_t i = 0; i < LINES_KEPT; i++)
        free(job.last_lines[i]);
    buffer_free(&job.line);
    free(pins);
    free(script);
    return status;
}

static hearth_status quantize(const char *source, const char *target, const char *weights, hearth_error *error) {
    const hearth_engine *engine;
    TRY(engine_for_path(source, NULL, &engine, error));
    if (!engine->quantize)
        return FAIL(error, HEARTH_UNSUPPORTED, "the %s engine cannot quantise", engine->name);
    return engine->quantize(source, target, weights, error);
}

/* The converter keeps the source's precision, and the engine quantises. */
static hearth_status make_gguf(const model_folder *folder, const char *source, json_t *record,
                               const model_observer *observer, hearth_error *error) {
    const char *weights = json_text_at(record, "weights", "");
    char *entry = xformat("%s-%s.gguf", folder->name, weights);
    char *target = path_join(folder->files, entry), *full = path_join(folder->work, "full.gguf");
    json_object_set_new(record, "entry", json_string(entry));
    hearth_status status = convert(folder, source, "auto", full, record, observer, error);
    if (status == HEARTH_OK) {
        observer->note("quantising to %s", weights);
        status = quantize(full, target, weights, error);
    }
    free(full);
    free(target);
    free(entry);
    return status;
}

hearth_status recipe_run(const model_folder *folder, const char *source, json_t *record, const model_observer *observer,
                         hearth_error *error) {
    const char *format = json_text_at(record, "format", ""), *weights = json_text_at(record, "weights", "");
    observer->note("converting %s to %s", folder->name, format);
    TRY(folder_make(folder->files, error));
    if (!format_named(format)->marker)
        return make_gguf(folder, source, record, observer, error);
    return convert(folder, source, weights, folder->files, record, observer, error);
}
