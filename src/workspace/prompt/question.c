/* The volatile part of a prompt, and the sharing out of the room that the prefix leaves. Its order is diff, log, code,
 * changes, format, question: what the next question is likeliest to repeat comes first. */
#include "workspace/last_run.h"
#include "workspace/prompt/log.h"
#include "workspace/prompt/plan.h"

enum { BYTES_PER_TOKEN = 4, MOST_BYTES_PER_TOKEN = 16, LEAST_LOG_TOKENS = 48, QUERY_LOG_BYTES = 4096 };

static size_t less(size_t from, size_t taken) { return from - MIN(from, taken); }

static const char *question_of(const plan *p) { return json_text_at(p->request, "question", ""); }

/* What is left for more messages, with `answer` tokens kept free. */
static size_t room_left(const plan *p, size_t answer) {
    size_t used = segments_tokens(p->shown) + (json_array_size(p->messages) + 2) * MESSAGE_TOKENS + answer;
    if (p->tools) {
        buffer text = {0};
        json_append_to(&text, p->tools, 0);
        used += 2 * count_tokens(p->model, text.data, text.size);
        buffer_free(&text);
    }
    return less(p->context, used);
}

static json_t *closing_segments(const plan *p) {
    json_t *segments = json_array();
    bool is_edit = text_equals(json_text_at(p->request, "mode", NULL), "edit");
    const char *instructions = json_text_at(p->request, "instructions", "");
    buffer text = {0};
    if (is_edit && *instructions) {
        buffer_format(&text, "%s%s\n", instructions, text_ends_with(instructions, "\n") ? "" : "\n");
        json_array_append_new(segments, segment_make(p->model, "format", &text, "how to write an edit"));
    }
    if (*question_of(p)) {
        buffer_format(&text, "%s: %s", is_edit ? "Task" : "Question", question_of(p));
        json_array_append_new(segments, segment_make(p->model, "question", &text, "asked"));
    }
    return segments;
}

static void drop_kind(json_t *segments, const char *kind) {
    for (size_t i = json_array_size(segments); i-- > 0;)
        if (segment_is(json_array_get(segments, i), kind))
            json_array_remove(segments, i);
}

static void drop_map(plan *p) {
    size_t before = json_array_size(p->shown);
    drop_kind(p->shown, "map");
    drop_kind(json_object_get(json_array_get(p->messages, 0), "content"), "map");
    if (json_array_size(p->shown) < before)
        plan_notice(p, "The repo map was left out to make room for the question.");
}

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
            plan_notice(p, "The log was condensed to %zu of its %zu lines, failures first.", kept,
                        source_line_count(log));
            return segment;
        }
    }
    json_decref(segment);
    plan_notice(p, "The log was left out: the context has no room for it.");
    return NULL;
}

/* Piped text was asked for, so it may take more room than a run that joins by itself. */
static json_t *choose_log(plan *p, size_t room) {
    const json_t *piped = json_object_get(p->request, "log");
    bool is_piped = json_string_length(piped) > 0;
    char *run = !is_piped && json_flag_at(p->request, "use_last_run", true) ? last_run_log(p->index->root) : NULL;
    if (!is_piped && !run)
        return NULL;
    source log;
    log_clean(run ? run : json_string_value(piped), run ? strlen(run) : json_string_length(piped), &log);
    size_t condensed = MIN(room * 2 / 3, p->code_budget * (is_piped ? 2 : 1));
    json_t *segment = NULL;
    if (run)
        plan_notice(p, "The output of the last `hearth run`, which failed, joins the question.");
    if (strspn(buffer_text(&log.text), " \t\n") < log.text.size)
        segment = fit_log(p, &log, is_piped ? room * 3 / 4 : condensed, condensed,
                          is_piped ? "piped in" : "the last `hearth run` failed");
    source_free(&log);
    free(run);
    return segment;
}

static void search_for(plan *p, const json_t *log) {
    query_add_text(&p->query, question_of(p), strlen(question_of(p)), 1);
    query_add_places(&p->query, p->index, question_of(p), 1);
    for (size_t i = 0; i < p->query.withheld.count; i++) {
        const index_entry *named = p->query.withheld.items[i];
        if (!plan_held_file(p, named->name) && !named->is_folder)
            plan_notice(p, "%s is left out: %s.", named->name, exclusion_text(entry_exclusion(named)));
    }
    if (log) {
        source text;
        buffer failures = {0};
        source_from_bytes(segment_text(log), strlen(segment_text(log)), true, &text);
        log_failures(&text, QUERY_LOG_BYTES, &failures);
        const char *telling = failures.size ? failures.data : segment_text(log);
        query_add_places(&p->query, p->index, telling, 0.9);
        query_add_text(&p->query, telling, strlen(telling), 0.5);
        buffer_free(&failures);
        source_free(&text);
    }
    const json_t *turns = json_object_get(p->request, "turns");
    const json_t *last = json_array_get(turns, json_array_size(turns) - 1);
    const char *earlier = json_flag_at(last, "example", false) ? "" : json_text_at(last, "question", "");
    query_add_text(&p->query, earlier, strlen(earlier), 0.3);
    rank_files(p->index, &p->query, &p->ranked);
}

static bool asks_about_changes(const plan *p) {
    static const char *const phrases[] = {"diff ",          "diff?",   "my change", "the changes",
                                          "these changes",  "changed", "i change",  "committed",
                                          "commit message", "review",  "my edit",   "i break"};
    char *question = xformat("%s ", question_of(p));
    for (char *at = question; *at; at++)
        *at = *at >= 'A' && *at <= 'Z' ? (char)(*at - 'A' + 'a') : *at;
    bool asks = false;
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        asks = asks || strstr(question, phrases[i]);
    free(question);
    return asks;
}

static void add_unless_shown(const plan *p, json_t *segments, json_t *segment) {
    if (segment && !plan_has_shown(p, segment))
        json_array_append(segments, segment);
}

static void add_found(plan *p, json_t *log, size_t room, json_t *segments) {
    size_t budget = MIN(room, MAX(less(p->code_budget, segments_tokens(p->changes)), p->code_budget / 4));
    bool is_wanted = asks_about_changes(p);
    size_t before = segments_tokens(segments);
    diff_add(p, is_wanted ? MIN(room * 2 / 3, 2 * budget) : budget / 4, is_wanted, segments);
    size_t diff = segments_tokens(segments) - before;
    add_unless_shown(p, segments, log);
    /* The best comes last, nearest to the question. */
    json_t *code = json_array();
    code_add(p, &p->query, &p->ranked, MIN(less(room, diff), MAX(less(budget, diff), budget / 3)), code);
    for (size_t i = json_array_size(code); i-- > 0;)
        json_array_append(segments, json_array_get(code, i));
    json_decref(code);
}

static bool drop_optional(json_t *segments) {
    static const char *const kinds[] = {"related", "code", "diff"};
    for (size_t k = 0; k < COUNT_OF(kinds); k++)
        for (size_t i = 0; i < json_array_size(segments); i++)
            if (segment_is(json_array_get(segments, i), kinds[k]))
                return json_array_remove(segments, i) == 0;
    return false;
}

static hearth_status refuse(const plan *p, size_t needed, size_t question, hearth_error *error) {
    return FAIL_COUNTS(error, HEARTH_CONTEXT_EXCEEDED, needed, p->context,
                       "the prompt needs %zu tokens, %zu of them for the question, and the context holds %zu; shorten "
                       "the question, unpin files, or raise --ctx",
                       needed, question, p->context);
}

static hearth_status make_prompt(plan *p, json_t *segments, size_t question, hearth_error *error) {
    TRY(chat_prompt_make(p->model, p->reply_request, &p->prompt, error));
    while (p->prompt.tokens.count + p->reserved > p->context && drop_optional(segments)) {
        chat_prompt_free(&p->prompt);
        p->prompt = (chat_prompt){0};
        TRY(chat_prompt_make(p->model, p->reply_request, &p->prompt, error));
    }
    size_t needed = p->prompt.tokens.count + SHORTEST_ANSWER;
    return needed > p->context ? refuse(p, needed, question, error) : HEARTH_OK;
}

hearth_status plan_question(plan *p, hearth_error *error) {
    json_t *closing = closing_segments(p);
    size_t question = segments_tokens(closing);
    size_t required = question + segments_tokens(p->changes);
    if (required > room_left(p, p->reserved / 2))
        drop_map(p);
    if (segments_tokens(p->shown) + required > p->context) {
        json_decref(closing);
        return refuse(p, segments_tokens(p->shown) + required, question, error);
    }
    /* Where pins leave little, the answer shares it with the rest. */
    p->reserved = MAX(MIN(p->reserved, less(room_left(p, 0), required) / 2), SHORTEST_ANSWER);
    size_t room = less(room_left(p, p->reserved), required);
    json_t *log = choose_log(p, room);
    room = less(room, segment_count(log, "tokens"));
    json_t *segments = json_array();
    turns_add(p, room - MIN(p->code_budget, room / 3), segments);
    search_for(p, log);
    required += segments_tokens(segments) + (log && !plan_has_shown(p, log) ? segment_count(log, "tokens") : 0);
    add_found(p, log, less(room_left(p, p->reserved), required), segments);
    for (size_t i = 0; i < json_array_size(p->changes); i++)
        add_unless_shown(p, segments, json_array_get(p->changes, i));
    json_array_extend(segments, closing);
    json_decref(closing);
    json_decref(log);
    plan_add_message(p, "user", segments);
    return make_prompt(p, segments, question, error);
}

hearth_status plan_next(plan *p, hearth_error *error) {
    json_t *opening = json_array();
    size_t room = room_left(p, p->reserved);
    turns_add(p, room - MIN(p->code_budget, room / 3), opening);
    json_decref(opening);
    return chat_prompt_next(p->model, p->reply_request, NULL, &p->prompt, error);
}
