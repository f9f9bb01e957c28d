#include "base/file.h"
#include "cli/measuring.h"
#include "silicon/certify/certify.h"

enum { MOST_REPORTS = 64 };

static hearth_status load_reports(const string_list *paths, json_t *reports, hearth_error *error) {
    if (paths->count == 0)
        return FAIL(error, HEARTH_NOT_FOUND, "there is no report yet; run `hearth silicon certify`");
    if (paths->count > MOST_REPORTS)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, paths->count, MOST_REPORTS, "name at most %d reports",
                           MOST_REPORTS);
    for (size_t i = 0; i < paths->count; i++) {
        json_t *report = NULL;
        TRY(report_load(paths->items[i], &report, error));
        json_array_append_new(reports, report);
    }
    return HEARTH_OK;
}

static hearth_status write_page(const json_t *reports, const char *path, hearth_error *error) {
    json_t *overwritten = NULL;
    file_kind kind = file_stat(path).kind;
    bool is_report = kind == FILE_REGULAR && report_load(path, &overwritten, NULL) == HEARTH_OK;
    json_decref(overwritten);
    if (is_report || (kind != FILE_ABSENT && kind != FILE_REGULAR))
        return FAIL(error, HEARTH_INVALID, "%s is %s; give -o the name of the page", path,
                    is_report ? "a report" : "not a plain file");
    buffer page = {0};
    hearth_status status = reports_page(reports, &page, error);
    if (status == HEARTH_OK)
        status = file_replace(path, page.data, page.size, 0644, error);
    buffer_free(&page);
    return status;
}

static hearth_status run(cli_call *call, hearth_error *error) {
    const char *output = json_text_at(call->options, "output", NULL);
    string_list paths = {0};
    for (size_t i = 0; i < call->argument_count; i++)
        LIST_PUSH(&paths, xstrdup(call->arguments[i]));
    if (paths.count == 0)
        reports_saved(&paths);
    json_t *reports = json_array();
    hearth_status status = load_reports(&paths, reports, error);
    if (status == HEARTH_OK && output)
        status = write_page(reports, output, error);
    for (size_t i = 0; status == HEARTH_OK && !output && i < json_array_size(reports); i++) {
        cli_print("%s", i ? "\n\n" : "");
        measuring_print_summary(json_array_get(reports, i));
    }
    json_decref(reports);
    string_list_free(&paths);
    return status;
}

static const cli_option options[] = {{"output", 'o', CLI_TEXT, "FILE", "write one HTML page that compares them"}, {0}};

const cli_command command_silicon_report = {
    .name = "silicon report",
    .usage = "[FILE...]",
    .summary = "Show reports of bench and certify; without files, the saved ones",
    .max_arguments = SIZE_MAX,
    .options = options,
    .run = run,
};
