/* Chooses the log that joins a question, and fits it into its share of the prompt. */
#include "workspace/log/last_run.h"
#include "workspace/log/log.h"
#include "workspace/prompt/plan.h"

enum { BYTES_PER_TOKEN = 4, MOST_BYTES_PER_TOKEN = 16, LEAST_LOG_TOKENS = 48 };

static json_t *log_segment(const plan *p, const char *body, size_t size, const char *reason) {
    buffer text = {0};
    buffer_puts(&text, "Log:\n");
    append_fenced(&text, body, size);
    return segment_make(p->model, "log", &text, reason);
}

/* A log of up to `whole` tokens is left as it is. A longer one is condensed to `condensed`. */
static json_t *fit_log(plan *p, source *log, size_t whole, size_t condensed, const char *reason) {
    json_t *segment = NULL;
    if (log->text.size <= whole * MOST_BYTES_PER_TOKEN) {
        segment = log_segment(p, buffer_text(&log->text), log->text.size, reason);
        if (segment_count(segment, "tokens") <= whole)
            return segment;
    }
    for (size_t bytes = condensed * BYTES_PER_TOKEN; condensed >= LEAST_LOG_TOKENS && bytes > 0;) {
        json_decref(segment);
        buffer text = {0};
        size_t kept = log_condense(log, bytes, &text);
        segment = log_segment(p, buffer_text(&text), text.size, reason);
        bytes = MIN(bytes, text.size) * condensed / MAX(segment_count(segment, "tokens"), 1) * 9 / 10;
        buffer_free(&text);
        if (segment_count(segment, "tokens") <= condensed) {
            plan_notice(p, "The log was condensed to %zu of its %zu lines.", kept, source_line_count(log));
            return segment;
        }
    }
    json_decref(segment);
    plan_notice(p, "The log was left out: the context has no room for it.");
    return NULL;
}

/* Piped text was asked for, so it may take more room than a run that joins by itself. */
json_t *log_choose(plan *p, size_t room) {
    const json_t *piped = json_object_get(p->request, "log");
    bool is_piped = json_string_length(piped) > 0;
    char *run = !is_piped && json_flag_at(p->request, "use_last_run", true) ? last_run_log(p->index->root) : NULL;
    if (!is_piped && !run)
        return NULL;
    source log;
    log_clean(run ? run : json_string_value(piped), run ? strlen(run) : json_string_length(piped), p->index->root,
              &log);
    size_t condensed = MIN(room * 2 / 3, is_piped ? p->code_budget * 2 : p->code_budget / 2);
    json_t *segment = NULL;
    if (run)
        plan_notice(p,
                    "The output of the last `hearth run`, which failed, joins the question (--no-log leaves it out).");
    if (strspn(buffer_text(&log.text), " \t\n") < log.text.size)
        segment = fit_log(p, &log, is_piped ? room * 3 / 4 : condensed, condensed,
                          is_piped ? "piped in" : "the last `hearth run` failed");
    source_free(&log);
    free(run);
    return segment;
}
