/* What a question is answered from: the diff, the log, the code behind its failure, and the code that the question
 * asks about. The first three do not depend on its wording, so the next question finds them cached. */
#include "workspace/log/log.h"
#include "workspace/prompt/plan.h"

enum { REPORT_BYTES = 4096 };

static bool asks_about_changes(const plan *p) {
    static const char *const phrases[] = {"diff ",          "diff?",   "my change", "the changes",
                                          "these changes",  "changed", "i change",  "committed",
                                          "commit message", "review",  "my edit",   "i break"};
    char *question = xformat("%s ", plan_question_text(p));
    for (char *at = question; *at; at++)
        *at = *at >= 'A' && *at <= 'Z' ? (char)(*at - 'A' + 'a') : *at;
    bool asks = false;
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        asks = asks || strstr(question, phrases[i]);
    free(question);
    return asks;
}

static void read_question(plan *p, search_query *query) {
    const char *question = plan_question_text(p);
    query_add_text(query, question, strlen(question), 1);
    query_add_places(query, p->index, question, 1);
    for (size_t i = 0; i < query->withheld.count; i++) {
        const index_entry *named = query->withheld.items[i];
        if (!plan_held_file(p, named->name) && !named->is_folder)
            plan_notice(p, "%s is left out: %s.", named->name, exclusion_text(entry_exclusion(named)));
    }
}

static void add_log_terms(const plan *p, const char *text, search_query *query) {
    query_add_places(query, p->index, text, 0.9);
    query_add_text(query, text, strlen(text), 0.5);
}

static void add_earlier_question(const plan *p, search_query *query) {
    const json_t *turns = json_object_get(p->request, "turns");
    const char *earlier = json_text_at(json_array_get(turns, json_array_size(turns) - 1), "question", "");
    query_add_text(query, earlier, strlen(earlier), 0.3);
}

static char *failure_report(const json_t *log) {
    source text;
    buffer report = {0};
    source_from_bytes(segment_text(log), strlen(segment_text(log)), true, &text);
    log_first_failure(&text, REPORT_BYTES, &report);
    source_free(&text);
    return buffer_take(&report);
}

/* Leaves the failure's query and ranking in the plan. */
static bool follow_failure(plan *p, const char *report, size_t budget, json_t *code) {
    p->query.is_about_failure = true;
    add_log_terms(p, report, &p->query);
    rank_files(p->index, &p->query, &p->ranked);
    return code_add_trail(p, report, budget, code);
}

/* Whether the report and its trail lack a file or identifier that the question names, or half of its words. */
static bool goes_beyond(const search_query *question, const char *report, const json_t *trail) {
    for (size_t i = 0; i < question->mentions.count; i++)
        if (question->mentions.items[i].line || !segments_have_path(trail, question->mentions.items[i].file->name))
            return true;
    uint64_t found = query_terms_in(question, report, strlen(report));
    for (size_t i = 0; i < json_array_size(trail); i++) {
        const char *text = segment_text(json_array_get(trail, i));
        found |= query_terms_in(question, text, strlen(text));
    }
    size_t words = 0;
    size_t missing = 0;
    for (size_t i = 0; i < question->count; i++) {
        bool is_missing = !(found >> i & 1);
        if (is_missing && question->terms[i].is_identifier)
            return true;
        words += question->terms[i].is_word;
        missing += question->terms[i].is_word && is_missing;
    }
    return missing > 0 && 2 * missing >= words;
}

/* Replaces the plan's query and ranking, unless the question asks for nothing but the failure's trail, which may
 * be NULL. */
static bool follow_question(plan *p, const json_t *trail, const char *report) {
    search_query asked = {.is_about_failure = p->query.is_about_failure};
    read_question(p, &asked);
    if (trail && !goes_beyond(&asked, report, trail)) {
        query_free(&asked);
        return false;
    }
    if (!trail)
        add_log_terms(p, report, &asked);
    add_earlier_question(p, &asked);
    query_free(&p->query);
    p->query = asked;
    rank_files(p->index, &p->query, &p->ranked);
    return true;
}

/* The best comes last, nearest to the question. */
static void add_asked_code(plan *p, size_t budget, json_t *code) {
    size_t first = json_array_size(code);
    code_add(p, &p->query, &p->ranked, budget, code);
    for (size_t at = first; at + 1 < json_array_size(code); at++) {
        json_array_insert(code, at, json_array_get(code, json_array_size(code) - 1));
        json_array_remove(code, json_array_size(code) - 1);
    }
}

void evidence_add(plan *p, json_t *log, size_t room, json_t *segments) {
    size_t budget = MIN(room, MAX(tokens_less(p->code_budget, segments_tokens(p->changes)), p->code_budget / 4));
    json_t *code = json_array();
    char *report = failure_report(log);
    bool has_trail = *report && follow_failure(p, report, MIN(budget, room * 2 / 3), code);
    bool needs_more = follow_question(p, has_trail ? code : NULL, *report ? report : segment_text(log));
    free(report);
    room = tokens_less(room, segments_tokens(code));
    bool is_wanted = asks_about_changes(p);
    size_t before = segments_tokens(segments);
    diff_add(p, is_wanted ? MIN(room * 2 / 3, 2 * budget) : MIN(room, budget / 4), is_wanted, segments);
    size_t diff = segments_tokens(segments) - before;
    budget = has_trail ? budget * 2 / 3 : MAX(tokens_less(budget, diff), budget / 3);
    if (needs_more)
        add_asked_code(p, MIN(tokens_less(room, diff), budget), code);
    plan_add_unless_shown(p, segments, log);
    for (size_t i = 0; i < json_array_size(code); i++)
        plan_add_unless_shown(p, segments, json_array_get(code, i));
    json_decref(code);
}
