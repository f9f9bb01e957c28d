/* Benchmarks and certification: docs/certification.md. A report is a JSON object that
 * share/hearth/certify/report.schema.json describes. */
#pragma once

#include "base/json.h"

#define REPORT_VERSION 1
#define CERTIFY_CHILD_COMMAND "examine"

typedef struct certify_options {
    const json_t *target; /* as for plan_make; "ctx" is the largest context to try */
    bool certifies;       /* every context, with tiers; otherwise one context, and only measurements */
    bool skips_tasks;
    const char *system_root; /* holds the proc/ and sys/ that swap and sensors are read from */
    int64_t other_models;    /* resident in the node; -1 if unknown */
    /* Called a few times a second. `left_ms` is below 0 until there is an estimate. Returning false cancels. */
    bool (*on_progress)(const char *doing, double fraction, double left_ms);
} certify_options;

/* What an engine does wrong, a crash included, is a finding in the report and no failure of this call. `profile` is
 * the measured one as it is stored now, or NULL if the model did not load. */
hearth_status certify_run(const certify_options *options, json_t **report, json_t **profile, hearth_error *error);
/* The measuring process, for child_serve. */
hearth_status certify_examine(const json_t *request, json_t **result, hearth_error *error);

/* Writes a report's tiers, limits and tool-call mark into the profile. */
void profile_take_report(json_t *profile, const json_t *report);

/* The last report of each kind is kept for each profile. The caller frees the paths. */
hearth_status report_save(const json_t *report, char **path, hearth_error *error);
void reports_saved(string_list *paths);
hearth_status report_load(const char *path, json_t **report, hearth_error *error);
/* Appends one HTML page, which needs no other file, for an array of reports. */
hearth_status reports_page(const json_t *reports, buffer *page, hearth_error *error);
