#include "cli/measuring.h"

#include "base/file.h"
#include "base/text.h"
#include "node/client.h"
#include "silicon/certify/certify.h"
#include "silicon/profile.h"

static bool show_progress(const char *doing, double fraction, double left_ms) {
    if (left_ms < 0)
        cli_progress("%s", doing);
    else
        cli_progress("%s: %.0f%%, about %s left", doing, 100 * fraction, duration_text(MAX(left_ms, 1000)).text);
    return !cli_interrupted();
}

static int64_t resident_models(void) {
    json_t *request = json_pack("{s:s}", "op", "status"), *status = NULL;
    bool known = node_call_until(request, cli_interrupted, &status, NULL) == HEARTH_OK;
    int64_t count = known ? (int64_t)json_array_size(json_object_get(status, "models")) : -1;
    json_decref(status);
    json_decref(request);
    return count;
}

static hearth_status store(const json_t *report, json_t *profile, hearth_error *error) {
    if (profile && json_object_get(report, "tiers")) {
        profile_take_report(profile, report);
        TRY(profile_save(profile, error));
        const json_t *warnings = json_object_get(profile, "warnings");
        for (size_t i = 0; i < json_array_size(warnings); i++)
            cli_note("the profile now warns: %s", json_string_value(json_array_get(warnings, i)));
    }
    char *path = NULL;
    hearth_status status = report_save(report, &path, error);
    if (status == HEARTH_OK)
        cli_note("saved as %s; `hearth silicon report -o page.html` draws the curves", path);
    free(path);
    return status;
}

hearth_status measuring_run(cli_call *call, bool certifies, hearth_error *error) {
    const char *root = json_text_at(call->options, "root", "/");
    if (file_stat(root).kind != FILE_FOLDER)
        return FAIL(error, HEARTH_NOT_FOUND, "%s is not a folder", root);
    certify_options options = {.target = call->target,
                               .certifies = certifies,
                               .skips_tasks = json_flag_at(call->options, "no-tasks", false),
                               .system_root = root,
                               .other_models = resident_models(),
                               .on_progress = show_progress};
    if (options.other_models > 0)
        cli_note("the node holds a model, so this one does not run alone; `hearth node stop` unloads it");
    json_t *report = NULL, *profile = NULL;
    TRY(certify_run(&options, &report, &profile, error));
    /* Printed first: a full disk must not cost an hour's measuring. */
    if (call->json)
        cli_print_json(report);
    else
        measuring_print_summary(report);
    hearth_error unstored;
    bool stored = store(report, profile, &unstored) == HEARTH_OK;
    if (!stored)
        cli_note("the result was not stored: %s", unstored.message);
    call->exit_code = !stored || !json_is_number(json_object_get(json_object_get(report, "decode"), "tokens"));
    json_decref(profile);
    json_decref(report);
    return HEARTH_OK;
}
