#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/stream.h"
#include "cli/refine_show.h"
#include "cli/terminal.h"
#include "refine/report.h"
#include "silicon/evidence.h"

/* Each is NULL if it was not given. */
typedef struct file_names {
    char *input, *glossary, *reference, *output;
    int64_t input_changed_ns;
} file_names;

typedef struct pace {
    double started_at;
    size_t started_with;
} pace;

static bool show_progress(const refinement *work, void *context) {
    pace *since = context;
    size_t total = work->source.segments.count;
    if (work->usage.answers <= (double)work->resumed)
        *since = (pace){clock_ms(), work->done};
    size_t timed = work->done - since->started_with;
    if (!work->described)
        cli_progress("Loading the model");
    else if (timed == 0)
        cli_progress("Refining: %zu of %zu segments", work->done, total);
    else
        cli_progress(
            "Refining: %zu of %zu segments, about %s left", work->done, total,
            duration_text((clock_ms() - since->started_at) / (double)timed * (double)(total - work->done)).text);
    return !cli_interrupted();
}

static bool is_same_file(const char *a, const char *b) {
    char *first = NULL, *second = NULL;
    bool same = a && b && path_resolve(a, &first, NULL) == HEARTH_OK && path_resolve(b, &second, NULL) == HEARTH_OK &&
                text_equals(first, second);
    free(first);
    free(second);
    return same;
}

/* Before the work, which may take an hour. */
static hearth_status check_output(const file_names *files, bool in_place, hearth_error *error) {
    if (!in_place && is_same_file(files->output, files->input))
        return FAIL(error, HEARTH_INVALID, "%s is the input; use --in-place to replace it", files->output);
    if (is_same_file(files->output, files->reference) || is_same_file(files->output, files->glossary))
        return FAIL(error, HEARTH_INVALID, "%s is the reference or the glossary; write to another file", files->output);
    char *folder = path_parent(files->output);
    file_kind kind = file_stat(files->output).kind;
    bool can_be_file = kind == FILE_REGULAR || (kind == FILE_ABSENT && file_stat(folder).kind == FILE_FOLDER);
    free(folder);
    return can_be_file
               ? HEARTH_OK
               : FAIL(error, HEARTH_INVALID, "cannot write %s: name a file in a folder that exists", files->output);
}

static hearth_status name_files(const cli_call *call, file_names *files, hearth_error *error) {
    bool suite = json_flag_at(call->options, "suite", false), in_place = json_flag_at(call->options, "in-place", false);
    const char *input = call->arguments[0], *output = json_text_at(call->options, "output", NULL);
    const char *glossary = json_text_at(call->options, "glossary", NULL);
    const char *reference = json_text_at(call->options, "reference", NULL);
    if (suite && (input || glossary || reference || in_place))
        return FAIL(error, HEARTH_INVALID, "--suite takes no file, --glossary, --reference or --in-place");
    if (!suite && !input)
        return FAIL(error, HEARTH_INVALID, "name a transcript, or - for standard input");
    if (in_place && (output || text_equals(input, "-")))
        return FAIL(error, HEARTH_INVALID, "--in-place needs a file, and takes no --output");
    files->input = suite ? installed_path("share/hearth/refine/suite.txt") : xstrdup(input);
    files->glossary = suite ? installed_path("share/hearth/refine/suite.glossary.txt") : xstrdup(glossary);
    files->reference = suite ? installed_path("share/hearth/refine/suite.reference.txt") : xstrdup(reference);
    files->output = text_equals(output, "-") ? NULL : xstrdup(in_place ? input : output);
    files->input_changed_ns = file_stat(files->input).changed_ns;
    return files->output ? check_output(files, in_place, error) : HEARTH_OK;
}

/* A file that exists keeps its mode, and a link its place. A new one is as private as the input. */
static hearth_status write_output(const file_names *files, const buffer *text, hearth_error *error) {
    file_info old = file_stat(files->output), input = file_stat(files->input);
    if (is_same_file(files->output, files->input) && input.changed_ns != files->input_changed_ns)
        return FAIL(error, HEARTH_MISMATCH, "%s changed meanwhile, so it was not replaced", files->output);
    unsigned mode = old.kind == FILE_REGULAR ? old.mode : FILE_PRIVATE | (input.mode & 0044U);
    char *resolved = NULL;
    path_resolve(files->output, &resolved, NULL);
    hearth_status status =
        file_replace(resolved ? resolved : files->output, buffer_text(text), text->size, mode, error);
    free(resolved);
    return status;
}

static hearth_status print_transcript(const buffer *text, hearth_error *error) {
    if (stream_is_terminal(STREAM_OUTPUT))
        terminal_show(STREAM_OUTPUT, STYLE_PLAIN, buffer_text(text), text->size);
    else if (!terminal_pass(STREAM_OUTPUT, buffer_text(text), text->size))
        return FAIL(error, HEARTH_IO, "cannot write the transcript to stdout");
    return HEARTH_OK;
}

static hearth_status deliver(const cli_call *call, const file_names *files, const refinement *work, json_t *measurement,
                             hearth_error *error) {
    buffer text = {0};
    transcript_write(&work->source, work->texts, &text);
    json_t *summary = refine_summary(work);
    hearth_status status = files->output ? write_output(files, &text, error) : HEARTH_OK;
    if (status == HEARTH_OK && call->json) {
        json_object_update(summary, measurement);
        json_object_set_new(summary, "text", json_from_bytes(buffer_text(&text), text.size));
        cli_print_json(summary);
    } else if (status == HEARTH_OK && measurement) {
        refine_show_measurement(measurement);
    } else if (status == HEARTH_OK && !files->output) {
        status = print_transcript(&text, error);
    }
    if (status == HEARTH_OK)
        refine_show_summary(summary);
    json_decref(summary);
    buffer_free(&text);
    return status;
}

static void warn(char *sentence) {
    if (sentence)
        terminal_print(STREAM_ERRORS, STYLE_YELLOW, "%s\n", sentence);
    free(sentence);
}

static hearth_status measure(const cli_call *call, const file_names *files, const refinement *work,
                             const refine_options *options, const string_list *reference, hearth_error *error) {
    json_t *measurement = refine_measurement(work, options, reference);
    hearth_status status = deliver(call, files, work, measurement, error);
    warn(evidence_harm(measurement));
    if (status == HEARTH_OK && json_object_size(call->generation))
        cli_note("The planner will not use this measurement, as it was made with generation options.");
    else if (status == HEARTH_OK)
        status = evidence_save(call->target, measurement, error);
    json_decref(measurement);
    return status;
}

static hearth_status refine(const cli_call *call, const file_names *files, refinement *work,
                            const string_list *reference, hearth_error *error) {
    refine_options options = {call->target, call->generation, show_progress, &(pace){0}};
    if (work->source.segments.count == 0)
        return deliver(call, files, work, NULL, error);
    TRY(refine_load(work, &options, error));
    if (!files->reference)
        warn(evidence_warning(call->target, json_text_at(json_object_get(work->described, "plan"), "artifact", "")));
    hearth_status status = refine_run(work, &options, error);
    if (status == HEARTH_CANCELLED)
        return FAIL(error, status, "interrupted after %zu of %zu segments; the same command goes on from there",
                    work->done, work->source.segments.count);
    TRY(status);
    return files->reference ? measure(call, files, work, &options, reference, error)
                            : deliver(call, files, work, NULL, error);
}

static void print_requests(const refinement *work) {
    for (size_t i = 0; i < work->source.segments.count && !cli_interrupted(); i++) {
        json_t *request = refine_request(work, i);
        if (request)
            terminal_print_json_line(request);
        json_decref(request);
    }
}

static hearth_status run(cli_call *call, hearth_error *error) {
    file_names files = {0};
    refinement work = {0};
    string_list reference = {0};
    hearth_status status = name_files(call, &files, error);
    if (status == HEARTH_OK)
        status = refine_open(files.input, files.glossary, &work, error);
    if (status == HEARTH_OK && files.reference)
        status = refine_reference_read(files.reference, &work, &reference, error);
    if (status == HEARTH_OK && json_flag_at(call->options, "requests", false))
        print_requests(&work);
    else if (status == HEARTH_OK)
        status = refine(call, &files, &work, &reference, error);
    refine_close(&work, status == HEARTH_OK);
    string_list_free(&reference);
    free(files.input);
    free(files.glossary);
    free(files.reference);
    free(files.output);
    return status;
}

const cli_command command_refine = {
    .name = "refine",
    .usage = "FILE",
    .summary = "Fix punctuation, case and misheard words in SRT, WebVTT or plain lines",
    .max_arguments = 1,
    .shared = CLI_TARGET | CLI_GENERATION | CLI_JSON,
    .options =
        (const cli_option[]){
            {"output", 'o', CLI_TEXT, "FILE", "write the result here instead of to stdout"},
            {"in-place", 0, CLI_FLAG, NULL, "replace the input"},
            {"glossary", 0, CLI_TEXT, "FILE", "names and terms as they are spelled, one on each line"},
            {"reference", 0, CLI_TEXT, "FILE", "measure quality and speed against this correct transcript"},
            {"suite", 0, CLI_FLAG, NULL, "measure on the segments that come with Hearth, instead of a file"},
            {"requests", 0, CLI_FLAG, NULL, "print what the model would be asked, as JSON lines, and run nothing"},
            {0}},
    .run = run,
};
