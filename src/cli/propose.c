#include "cli/propose.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/answer.h"
#include "workspace/edit/patch.h"

/* Binds the answer to the code that the model will be shown. */
static hearth_status constrain(json_t *request, json_t **manifest, hearth_error *error) {
    json_object_set_new(request, "mode", json_string("edit"));
    json_object_set_new(request, "instructions", json_string(patch_instructions));
    json_object_set_new(request, "example", patch_example());
    json_object_set_new(request, "op", json_string("explain"));
    TRY(answer_get(request, (answer_options){.display = ANSWER_COUNTED}, manifest, error));
    char *grammar = NULL;
    TRY(patch_grammar(json_text_at(request, "root", ""), json_text_at(request, "question", ""),
                      json_object_get(*manifest, "segments"), &grammar, error));
    json_object_set_new(request, "response_format", json_pack("{s:s, s:s}", "type", "grammar", "grammar", grammar));
    json_object_set_new(request, "op", json_string("ask"));
    free(grammar);
    return HEARTH_OK;
}

/* *result is set if the model answered, whether or not that can be applied. */
static hearth_status attempt(const json_t *request, edit_proposal *proposal, json_t **result, edit_changes *changes,
                             hearth_error *error) {
    TRY(answer_get(request, (answer_options){.display = ANSWER_ASIDE, .repeats = patch_has_begun_to_loop}, result,
                   error));
    answer_summarise(*result);
    if (text_equals(json_text_at(*result, "finish", NULL), "length"))
        return FAIL(error, HEARTH_TOO_LARGE, "the proposal was cut short, so none of it is applied");
    proposal->answer = json_text_at(*result, "text", "");
    proposal->answer_size = json_string_length(json_object_get(*result, "text"));
    TRY(edit_plan(json_text_at(request, "root", ""), proposal, changes, error));
    return edit_check_braces(changes, error);
}

static bool is_the_models_fault(hearth_status status, const json_t *result) {
    return result && (status == HEARTH_INVALID || status == HEARTH_NOT_FOUND);
}

static void ask_for_correction(json_t *request, const json_t *result, const hearth_error *fault) {
    char *question = xformat("That cannot be applied: %s. Write the corrected blocks for: %s", fault->message,
                             json_text_at(request, "question", ""));
    json_object_set_new(
        request, "retry",
        json_pack("{s:O, s:o}", "answer", json_object_get(result, "text"), "question", json_from_text(question)));
    free(question);
}

hearth_status propose_edit(json_t *request, json_t **result, edit_changes *changes, hearth_error *error) {
    edit_proposal proposal = {.asked_ms = clock_unix_ms()};
    json_t *manifest = NULL;
    hearth_status status = constrain(request, &manifest, error);
    proposal.shown = json_object_get(manifest, "segments");
    if (status == HEARTH_OK)
        status = attempt(request, &proposal, result, changes, error);
    if (is_the_models_fault(status, *result)) {
        cli_note("That cannot be applied: %s. Asking again.", error->message);
        ask_for_correction(request, *result, error);
        edit_changes_free(changes);
        json_decref(*result);
        *result = NULL;
        status = attempt(request, &proposal, result, changes, error);
    }
    if (is_the_models_fault(status, *result)) {
        hearth_error fault = *error;
        status =
            FAIL(error, status,
                 "the model's proposal cannot be applied: %s. Say more exactly what to change, or try a larger model",
                 fault.message);
    }
    json_decref(manifest);
    return status;
}
