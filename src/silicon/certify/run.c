/* The parent: runs measuring processes until one finishes, and blames each crash on the step that it ended. */
#include "base/clock.h"
#include "base/file.h"
#include "base/os.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "silicon/certify/certify.h"
#include "silicon/certify/findings.h"

/* Compiling a model for an NPU, or replaying a long context, shows no progress for minutes. */
#define LONGEST_SILENCE_MS (30 * 60 * 1000)
#define FIRST_STEP "planning"

typedef struct listener {
    const certify_options *options;
    buffer unread;
    json_t *state; /* all messages, merged */
    double heard_ms;
    bool cancelled, hung;
} listener;

static void take_line(listener *parent, const char *line, size_t size) {
    size_t mark = strlen(EXAM_MARK);
    json_t *message = NULL;
    if (size < mark || memcmp(line, EXAM_MARK, mark) != 0 ||
        json_parse(line + mark, size - mark, "a finding", &message, NULL) != HEARTH_OK)
        return;
    if (json_object_size(message))
        parent->heard_ms = clock_ms();
    json_object_update_new(parent->state, message);
}

static bool on_output(const char *data, size_t size, void *context) {
    listener *parent = context;
    buffer_append(&parent->unread, data, size);
    const char *end = NULL;
    while ((end = memchr(parent->unread.data, '\n', parent->unread.size))) {
        size_t length = (size_t)(end - parent->unread.data);
        take_line(parent, parent->unread.data, length);
        buffer_drop_front(&parent->unread, length + 1);
    }
    parent->cancelled |= !parent->options->on_progress(json_text_at(parent->state, "doing", FIRST_STEP),
                                                       json_number_at(parent->state, "fraction", 0),
                                                       json_number_at(parent->state, "left_ms", -1));
    parent->hung |= clock_ms() - parent->heard_ms > LONGEST_SILENCE_MS;
    return !parent->cancelled && !parent->hung;
}

static json_t *cause_of_death(const listener *parent, const process_result *ended) {
    const char *doing = json_text_at(parent->state, "doing", FIRST_STEP);
    if (parent->hung)
        return json_sprintf("the engine made no progress for %s while %s", duration_text(LONGEST_SILENCE_MS).text,
                            doing);
    return ended->signal
               ? json_sprintf("the engine crashed (signal %d) while %s", ended->signal, doing)
               : json_sprintf("the engine ended its process (exit code %d) while %s", ended->exit_code, doing);
}

static hearth_status blame(listener *parent, const process_result *ended, json_t *request, hearth_error *error) {
    json_t *report = json_object_get(parent->state, "report"), *cause = cause_of_death(parent, ended);
    const char *step = json_text_at(parent->state, "step", NULL);
    hearth_status status = step ? HEARTH_OK : FAIL(error, HEARTH_ENGINE_FAILED, "%s", json_string_value(cause));
    if (step) {
        json_object_set_new(findings_at(report, json_integer_at(parent->state, "context", 0)), step,
                            json_pack("{s:O}", "error", cause));
        json_object_set(request, "report", report);
    }
    json_object_del(parent->state, "step");
    json_object_del(parent->state, "doing");
    json_decref(cause);
    return status;
}

static hearth_status run_child(listener *parent, json_t *request, hearth_error *error) {
    char *program = os_own_binary();
    buffer input = {0};
    json_append_to(&input, request, JSON_COMPACT);
    string_list environment = process_environment_for_engine();
    process_options options = {.arguments = (const char *const[]){program, "silicon", CERTIFY_CHILD_COMMAND, NULL},
                               .environment = (const char *const *)environment.items,
                               .input = input.data,
                               .input_size = input.size,
                               .on_output = on_output,
                               .on_errors = process_discard,
                               .context = parent};
    process_result ended;
    parent->heard_ms = clock_ms();
    parent->hung = false;
    hearth_status status = process_run(&options, &ended, error);
    string_list_free(&environment);
    buffer_free(&parent->unread);
    buffer_free(&input);
    free(program);
    TRY(status);
    if (parent->cancelled || !parent->options->on_progress("finishing", 1, -1))
        return FAIL(error, HEARTH_CANCELLED, "cancelled; nothing was stored");
    if (json_object_get(parent->state, "error"))
        return failure(json_to_error(json_object_get(parent->state, "error"), error));
    return json_flag_at(parent->state, "finished", false) ? HEARTH_OK : blame(parent, &ended, request, error);
}

static hearth_status measure(listener *parent, const char *folder, hearth_error *error) {
    const certify_options *options = parent->options;
    char *scratch = path_join(folder, "snapshot");
    json_t *request =
        json_pack("{s:O, s:b, s:b, s:o, s:o, s:o}", "target", options->target, "certifies", options->certifies,
                  "skips_tasks", options->skips_tasks, "other_models",
                  options->other_models < 0 ? json_null() : json_integer(options->other_models), "system_root",
                  json_from_text(options->system_root), "scratch_file", json_from_text(scratch));
    hearth_status status = folder_make(folder, error);
    while (status == HEARTH_OK && !json_flag_at(parent->state, "finished", false))
        status = run_child(parent, request, error);
    file_remove(folder, NULL);
    json_decref(request);
    free(scratch);
    return status;
}

/* Two runs at once would measure each other. */
static hearth_status measure_alone(listener *parent, hearth_error *error) {
    char *home = NULL;
    TRY(home_folder(HOME_CACHE, "certify", &home, error));
    char *lock_path = path_join(home, "lock"), *folder = path_join(home, "scratch");
    uv_file lock = -1;
    hearth_status status = os_lock(lock_path, false, &lock, error);
    if (status == HEARTH_BUSY)
        status = FAIL(error, HEARTH_BUSY, "another bench or certify is running; wait until it ends");
    if (status == HEARTH_OK) {
        status = measure(parent, folder, error);
        file_close(lock);
    }
    free(folder);
    free(lock_path);
    free(home);
    return status;
}

hearth_status certify_run(const certify_options *options, json_t **report, json_t **profile, hearth_error *error) {
    listener parent = {.options = options, .state = json_object()};
    *report = *profile = NULL;
    hearth_status status = measure_alone(&parent, error);
    if (status == HEARTH_OK) {
        *report = json_incref(json_object_get(parent.state, "report"));
        *profile = json_incref(json_object_get(parent.state, "profile"));
        if (options->certifies)
            report_award_tiers(*report);
        report_finish(*report);
    }
    json_decref(parent.state);
    return status;
}
