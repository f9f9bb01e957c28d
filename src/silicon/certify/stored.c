/* What outlives a run: the profile's certification, reports, and the page. */
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "silicon/certify/certify.h"

#define PAGE_SLOT "@REPORTS@"

/* A fault that showed only at depth is not cleared by a run that stops short of it. */
static void keep_deeper_failures(const json_t *before, int64_t reached, json_t *statuses, json_t *failures) {
    static const char *const exactness[] = {"A2", "A6"};
    for (size_t i = 0; i < COUNT_OF(exactness); i++) {
        json_t *earlier = json_object_get(json_object_get(before, "failures"), exactness[i]);
        const char *status = json_text_at(statuses, exactness[i], "");
        bool is_retried = json_integer_at(earlier, "context", 0) <= reached && text_equals(status, "passed");
        if (!earlier || is_retried || text_equals(status, "failed"))
            continue;
        json_object_set_new(statuses, exactness[i], json_string("failed"));
        json_object_set(failures, exactness[i], earlier);
    }
}

static json_t *warnings_of(json_t *failures) {
    json_t *warnings = json_array(), *failed;
    const char *tier;
    json_object_foreach (failures, tier, failed)
        json_array_append_new(warnings, json_sprintf("It failed %s at %lld tokens: %s.", tier,
                                                     (long long)json_integer_at(failed, "context", 0),
                                                     json_text_at(failed, "reason", "")));
    return warnings;
}

void profile_take_report(json_t *profile, const json_t *report) {
    static const char *const limits[] = {"max_tested_context", "max_tested_hot_prefix", "max_tested_suffix"};
    static const char *const supports[][3] = {{"supports_append", "A1", "can_append_tokens"},
                                              {"supports_rewind", "A2", "can_rewind_to_token"},
                                              {"supports_snapshot", "A6", "can_snapshot_kv"}};
    const json_t *can = json_object_get(report, "capabilities"), *before = json_object_get(profile, "certification");
    json_t *statuses = json_object(), *failures = json_object(), *result;
    const char *tier, *mark = json_text_at(json_object_get(report, "tool_calls"), "status", "");
    json_object_foreach (json_object_get(report, "tiers"), tier, result) {
        json_object_set(statuses, tier, json_object_get(result, "status"));
        if (text_equals(json_text_at(result, "status", ""), "failed"))
            json_object_set(failures, tier, result);
    }
    keep_deeper_failures(before, json_integer_at(can, "max_tested_context", 0), statuses, failures);
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        json_object_set(profile, limits[i], json_object_get(can, limits[i]));
    for (size_t i = 0; i < COUNT_OF(supports); i++)
        json_object_set_new(
            profile, supports[i][0],
            json_boolean(json_flag_at(can, supports[i][2], false) && !json_object_get(failures, supports[i][1])));
    bool calls = text_equals(mark, "not_run") ? json_flag_at(before, "tool_calls", false) : text_equals(mark, "passed");
    json_object_set_new(profile, "warnings", warnings_of(failures));
    json_object_set_new(profile, "certification",
                        json_pack("{s:o, s:b, s:o, s:O}", "tiers", statuses, "tool_calls", calls, "failures", failures,
                                  "created_ms", json_object_get(report, "created_ms")));
}

hearth_status report_load(const char *path, json_t **report, hearth_error *error) {
    TRY(json_read_file(path, 4 * MIB, report, error));
    int64_t version = json_integer_at(*report, "version", 0);
    if (version == REPORT_VERSION && json_is_array(json_object_get(*report, "contexts")) &&
        json_is_object(json_object_get(*report, "failure_cases")))
        return HEARTH_OK;
    json_decref(*report);
    *report = NULL;
    return version > REPORT_VERSION
               ? FAIL(error, HEARTH_UNSUPPORTED, "%s was written by a later Hearth; upgrade to use it", path)
               : FAIL(error, HEARTH_INVALID, "%s is not a report of `hearth silicon bench` or `certify`", path);
}

hearth_status report_save(const json_t *report, char **path, hearth_error *error) {
    char *folder = NULL;
    json_t *before = NULL;
    *path = NULL;
    TRY(home_folder(HOME_DATA, "reports", &folder, error));
    *path = xformat("%s/%s.%s.json", folder, json_text_at(report, "profile_id", "not-loaded"),
                    json_text_at(report, "kind", ""));
    free(folder);
    hearth_status status = report_load(*path, &before, error);
    json_decref(before);
    return status == HEARTH_UNSUPPORTED ? status : json_write_file(*path, report, error);
}

void reports_saved(string_list *paths) {
    char *folder = home_path(HOME_DATA, "reports");
    string_list names = {0};
    folder_list(folder, &names, NULL);
    for (size_t i = 0; i < names.count; i++)
        if (text_ends_with(names.items[i], ".json") && !text_starts_with(names.items[i], FILE_TEMPORARY_MARK))
            LIST_PUSH(paths, path_join(folder, names.items[i]));
    string_list_free(&names);
    free(folder);
}

/* Inside a script element only "<" means anything to HTML, and JSON has it only inside strings. */
static void append_as_script_data(buffer *page, const json_t *value) {
    buffer text = {0};
    json_append_to(&text, value, JSON_COMPACT | JSON_ENSURE_ASCII);
    for (const char *at = buffer_text(&text); *at; at++) {
        if (*at == '<')
            buffer_puts(page, "\\u003c");
        else
            buffer_putc(page, *at);
    }
    buffer_free(&text);
}

hearth_status reports_page(const json_t *reports, buffer *page, hearth_error *error) {
    char *path = installed_path("share/hearth/certify/page.html");
    buffer form = {0};
    hearth_status status = file_read(path, MIB, &form, error);
    const char *slot = strstr(buffer_text(&form), PAGE_SLOT);
    if (slot) {
        buffer_append(page, form.data, (size_t)(slot - form.data));
        append_as_script_data(page, reports);
        buffer_puts(page, slot + strlen(PAGE_SLOT));
    } else if (status == HEARTH_OK) {
        status = FAIL(error, HEARTH_CORRUPT, "%s is damaged", path);
    }
    buffer_free(&form);
    free(path);
    return status;
}
