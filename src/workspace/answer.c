#include "workspace/answer.h"

#include "base/clock.h"
#include "workspace/tools.h"

enum { MOST_ROUNDS = 5, LEAST_TOOL_TOKENS = 96, DRAFT_FILES = 3, DRAFT_FILE_BYTES = 6 * 1024 };

typedef struct answering {
    plan *plan;
    reply_emit_fn emit;
    void *context;
    size_t round, told; /* how many notices were sent */
    buffer text;
    json_t *first, *last; /* rounds' results */
    json_int_t evaluated, completed;
} answering;

static bool emit_notice(reply_emit_fn emit, void *context, const char *text) {
    json_t *event = json_pack("{s:s, s:s}", "type", "notice", "text", text);
    bool goes_on = !emit || emit(event, context);
    json_decref(event);
    return goes_on;
}

/* To the caller the rounds are one answer, in which tool calls show as notices. */
static bool forward(const json_t *event, void *context) {
    answering *run = context;
    const char *type = json_text_at(event, "type", "");
    return !run->emit || text_equals(type, "tool_call") || (run->round > 0 && text_equals(type, "start")) ||
           run->emit(event, run->context);
}

static hearth_status run_round(answering *run, hearth_error *error) {
    const plan *p = run->plan;
    while (run->told < json_array_size(p->notices))
        if (!emit_notice(run->emit, run->context, json_string_value(json_array_get(p->notices, run->told++))))
            return FAIL(error, HEARTH_CANCELLED, "cancelled");
    json_t *result = NULL;
    TRY(reply_run(p->session, p->reply_request, forward, run, &result, error));
    json_decref(run->last);
    run->last = result;
    run->first = run->first ? run->first : json_incref(result);
    buffer_puts(&run->text, json_text_at(result, "text", ""));
    run->evaluated += json_integer_at(json_object_get(result, "usage"), "evaluated_tokens", 0);
    run->completed += json_integer_at(json_object_get(result, "usage"), "completion_tokens", 0);
    return HEARTH_OK;
}

static json_t *calling_message(const json_t *result) {
    json_t *calls = json_array();
    size_t i = 0;
    json_t *call = NULL;
    json_array_foreach (json_object_get(result, "tool_calls"), i, call)
        json_array_append_new(calls, json_pack("{s:s, s:s, s:{s:s, s:s}}", "id", json_text_at(call, "id", ""), "type",
                                               "function", "function", "name", json_text_at(call, "name", ""),
                                               "arguments", json_text_at(call, "arguments", "{}")));
    return json_pack("{s:s, s:s, s:o}", "role", "assistant", "content", json_text_at(result, "text", ""), "tool_calls",
                     calls);
}

static void run_tools(answering *run) {
    plan *p = run->plan;
    const json_t *usage = json_object_get(run->last, "usage");
    const json_t *calls = json_object_get(run->last, "tool_calls");
    size_t used = segment_count(usage, "prompt_tokens") + segment_count(usage, "completion_tokens") + p->reserved / 2 +
                  3 * MESSAGE_TOKENS * (json_array_size(calls) + 1);
    size_t room = p->context - MIN(p->context, used);
    json_array_append_new(p->messages, calling_message(run->last));
    for (size_t i = 0; i < json_array_size(calls); i++) {
        json_t *segments = tools_run(p, json_array_get(calls, i), MIN(room, p->code_budget));
        room -= MIN(room, segments_tokens(segments));
        plan_add_message(p, "tool", segments);
        json_object_set(json_array_get(p->messages, json_array_size(p->messages) - 1), "tool_call_id",
                        json_object_get(json_array_get(calls, i), "id"));
    }
    if (++run->round == MOST_ROUNDS || room < LEAST_TOOL_TOKENS)
        json_object_set_new(p->reply_request, "tool_choice", json_string("none"));
    else
        json_object_del(p->reply_request, "tool_choice");
}

static json_t *sources_of(const plan *p) {
    json_t *sources = json_array();
    for (size_t m = 0; m < json_array_size(p->messages); m++) {
        size_t i = 0;
        json_t *segment = NULL;
        json_array_foreach (json_object_get(json_array_get(p->messages, m), "content"), i, segment)
            if (segment_count(segment, "last_line") > 0 && !segment_is(segment, "instructions"))
                json_array_append_new(sources, json_pack("{s:s, s:O, s:O}", "path", segment_path(segment), "first_line",
                                                         json_object_get(segment, "first_line"), "last_line",
                                                         json_object_get(segment, "last_line")));
    }
    return sources;
}

static json_t *result_of(answering *run, const json_t *sent, double started, double planning_ms) {
    json_t *result = json_incref(run->last);
    const json_t *ttft = json_object_get(run->first, "ttft_ms");
    if (json_is_number(ttft))
        json_object_set_new(result, "ttft_ms", json_real(json_number_value(ttft) + planning_ms));
    if (run->round > 0) {
        json_t *usage = json_object_get(result, "usage");
        json_object_set(usage, "cached_tokens", json_object_get(json_object_get(run->first, "usage"), "cached_tokens"));
        json_object_set_new(usage, "evaluated_tokens", json_integer(run->evaluated));
        json_object_set_new(usage, "completion_tokens", json_integer(run->completed));
    }
    json_object_update_new(
        result, json_pack("{s:o, s:o, s:o, s:O, s:f, s:f}", "text", json_from_text(buffer_text(&run->text)), "turn",
                          turn_make(run->plan, sent, buffer_text(&run->text)), "sources", sources_of(run->plan),
                          "notices", run->plan->notices, "planning_ms", planning_ms, "total_ms", clock_ms() - started));
    return result;
}

/* An answer often uses names and lines of the best files that their excerpts lack, such as their imports. */
static json_t *draft_source_of(const plan *p) {
    buffer text = {0};
    for (size_t i = 0; i < MIN(p->ranked.count, DRAFT_FILES); i++) {
        source file = {0};
        if (!source_read(p->index->root, p->ranked.items[i].file->name, SOURCE_LIMIT, false, &file))
            buffer_append(&text, file.text.data, MIN(file.text.size, DRAFT_FILE_BYTES));
        source_free(&file);
    }
    json_t *value = json_from_text(buffer_text(&text));
    buffer_free(&text);
    return value;
}

hearth_status answer_run(plan *p, double started, reply_emit_fn emit, void *context, json_t **result,
                         hearth_error *error) {
    json_object_set_new(p->reply_request, "draft_source", draft_source_of(p));
    double planning_ms = clock_ms() - started;
    const json_t *sent = json_object_get(json_array_get(p->messages, json_array_size(p->messages) - 1), "content");
    answering run = {.plan = p, .emit = emit, .context = context};
    hearth_status status = run_round(&run, error);
    while (status == HEARTH_OK && run.round < MOST_ROUNDS && json_array_size(json_object_get(run.last, "tool_calls"))) {
        run_tools(&run);
        status = run_round(&run, error);
    }
    if (status == HEARTH_OK)
        *result = result_of(&run, sent, started, planning_ms);
    json_decref(run.first);
    json_decref(run.last);
    buffer_free(&run.text);
    return status;
}
