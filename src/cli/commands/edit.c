#include "workspace/edit/edit.h"
#include "base/file.h"
#include "base/stream.h"
#include "base/text.h"
#include "cli/answer.h"
#include "cli/input.h"
#include "cli/propose.h"
#include "cli/question.h"
#include "cli/terminal.h"
#include "workspace/edit/patch.h"

static void show_diff_line(char origin, const char *text, size_t size, void *unused) {
    (void)unused;
    static const style looks[128] = {['+'] = STYLE_GREEN, ['-'] = STYLE_RED, ['@'] = STYLE_CYAN, ['F'] = STYLE_BOLD};
    terminal_show(STREAM_OUTPUT, looks[(int)origin], text, size);
}

static void collect_diff_line(char origin, const char *text, size_t size, void *diff) {
    (void)origin;
    buffer_append(diff, text, size);
}

static hearth_status diff_all(const edit_changes *changes, diff_line_fn take, void *context, hearth_error *error) {
    for (size_t i = 0; i < changes->count; i++)
        TRY(edit_diff(&changes->items[i], take, context, error));
    return HEARTH_OK;
}

static json_t *names_of(const edit_changes *changes) {
    json_t *names = json_array();
    for (size_t i = 0; i < changes->count; i++)
        json_array_append_new(names, json_from_text(changes->items[i].name));
    return names;
}

static hearth_status plan_from_file(const char *root, const char *path, edit_changes *changes, hearth_error *error) {
    buffer text = {0};
    hearth_status status = text_equals(path, "-")
                               ? file_read_stream(STREAM_INPUT, "standard input", PATCH_MAX_SIZE, &text, error)
                               : file_read(path, PATCH_MAX_SIZE, &text, error);
    edit_proposal proposal = {.answer = buffer_text(&text), .answer_size = text.size, .asked_ms = INT64_MAX};
    if (status == HEARTH_OK)
        status = edit_plan(root, &proposal, changes, error);
    buffer_free(&text);
    return status;
}

static hearth_status decide(const cli_call *call, bool *agreed, hearth_error *error) {
    *agreed = json_flag_at(call->options, "yes", false);
    if (*agreed || call->json)
        return HEARTH_OK;
    hearth_status status = input_confirm("Apply this edit?", agreed, error);
    if (status == HEARTH_UNSUPPORTED)
        return FAIL(error, status, "nothing was changed, as there is no terminal to confirm on; add --yes");
    return status;
}

static hearth_status offer(cli_call *call, const char *root, const edit_changes *changes, json_t *report,
                           hearth_error *error) {
    buffer diff = {0};
    hearth_status status = diff_all(changes, call->json ? collect_diff_line : show_diff_line, &diff, error);
    json_object_set_new(report, "diff", json_from_bytes(buffer_text(&diff), diff.size));
    buffer_free(&diff);
    TRY(status);
    bool agreed = false;
    TRY(decide(call, &agreed, error));
    if (cli_interrupted())
        return FAIL(error, HEARTH_CANCELLED, "interrupted; nothing was changed");
    if (agreed)
        TRY(edit_apply(root, changes, error));
    json_object_set_new(report, "files", names_of(changes));
    json_object_set_new(report, "applied", json_boolean(agreed));
    json_object_del(report, "turn");
    if (call->json)
        cli_print_json(report);
    if (agreed)
        cli_note("Changed %zu file%s; hearth edit --undo takes it back.", changes->count,
                 changes->count == 1 ? "" : "s");
    else
        cli_note("Nothing was changed.");
    call->exit_code = agreed || call->json ? EXIT_SUCCESS : EXIT_FAILURE;
    return HEARTH_OK;
}

static hearth_status edit(cli_call *call, json_t *request, hearth_error *error) {
    const char *root = json_text_at(request, "root", "");
    const char *patch_file = json_text_at(call->options, "patch", NULL);
    edit_changes changes = {0};
    json_t *report = patch_file ? json_object() : NULL;
    if (!patch_file)
        TRY(input_add_log(call, request, error));
    hearth_status status = patch_file ? plan_from_file(root, patch_file, &changes, error)
                                      : propose_edit(request, &report, &changes, error);
    if (status == HEARTH_OK)
        status = offer(call, root, &changes, report, error);
    edit_changes_free(&changes);
    json_decref(report);
    return status;
}

/* If an unfinished edit has just been taken back, that was the one to undo. */
static hearth_status undo(const cli_call *call, const char *root, bool recovered, hearth_error *error) {
    edit_changes undone = {0};
    hearth_status status = recovered ? HEARTH_OK : edit_undo(root, &undone, error);
    json_t *report = json_pack("{s:o}", "files", names_of(&undone));
    if (status == HEARTH_OK && call->json)
        cli_print_json(report);
    for (size_t i = 0; i < undone.count && status == HEARTH_OK && !call->json; i++)
        cli_print("%s %s\n", undone.items[i].is_new ? "Removed" : "Restored", undone.items[i].name);
    json_decref(report);
    edit_changes_free(&undone);
    return status;
}

static hearth_status run(cli_call *call, hearth_error *error) {
    bool undoing = json_flag_at(call->options, "undo", false);
    if ((call->argument_count > 0) + undoing + (json_object_get(call->options, "patch") != NULL) != 1)
        return FAIL(error, HEARTH_INVALID, "edit needs just one of INSTRUCTION, --patch FILE and --undo");
    json_t *request = NULL;
    bool recovered = false;
    hearth_status status = question_request(call, "ask", &request, error);
    const char *root = json_text_at(request, "root", "");
    if (status == HEARTH_OK)
        status = edit_recover(root, &recovered, error);
    if (recovered)
        cli_note("An edit that was left unfinished has been taken back.");
    if (status == HEARTH_OK)
        status = undoing ? undo(call, root, recovered, error) : edit(call, request, error);
    json_decref(request);
    return status;
}

const cli_command command_edit = {
    .name = "edit",
    .usage = "INSTRUCTION",
    .summary = "Propose a change as a diff, and apply it once you agree",
    .max_arguments = SIZE_MAX,
    .shared = CLI_TARGET | CLI_GENERATION | CLI_JSON,
    .options =
        (const cli_option[]){{"yes", 'y', CLI_FLAG, NULL, "apply it without asking"},
                             {"undo", 0, CLI_FLAG, NULL, "take back the last edit"},
                             {"patch", 0, CLI_TEXT, "FILE", "take the blocks from a file, or -, not from a model"},
                             LOG_OPTIONS,
                             {0}},
    .run = run,
};
