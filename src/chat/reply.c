#include "chat/reply.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "chat/constraint.h"
#include "chat/parser.h"
#include "chat/prompt.h"
#include "session/session.h"

#include <math.h>

#define QUIET_MS 100
#define LEAST_LOGPROB (-9999.0) /* JSON has no infinity */

typedef struct reply {
    hearth_session *session;
    hearth_model *model;
    reply_emit_fn emit;
    void *context;
    chat_prompt prompt;
    output_rules rules;
    generation generation;
    hearth_constraint *constraint;
    output_parser *parser;
    buffer text, reasoning;
    json_t *calls, *logprobs;
    size_t logprobs_sent, generated, reasoning_tokens;
    double started_ms, first_token_ms, last_event_ms;
    bool cancelled;
} reply;

/* Takes over the event. */
static void send_event(reply *run, json_t *event) {
    if (run->emit && !run->cancelled)
        run->cancelled = !run->emit(event, run->context);
    run->last_event_ms = clock_ms();
    json_decref(event);
}

static bool on_progress(size_t cached, size_t evaluated, size_t total, void *context) {
    reply *run = context;
    send_event(run, json_pack("{s:s, s:I, s:I, s:I}", "type", "progress", "cached", (json_int_t)cached, "evaluated",
                              (json_int_t)evaluated, "total", (json_int_t)total));
    return !run->cancelled;
}

static json_t *unsent_logprobs(reply *run) {
    json_t *unsent = run->logprobs ? json_array() : NULL;
    while (run->logprobs_sent < json_array_size(run->logprobs))
        json_array_append(unsent, json_array_get(run->logprobs, run->logprobs_sent++));
    return unsent;
}

static void on_text(const char *text, size_t size, bool is_reasoning, void *context) {
    reply *run = context;
    buffer_append(is_reasoning ? &run->reasoning : &run->text, text, size);
    send_event(run, json_pack("{s:s, s:o, s:o*}", "type", is_reasoning ? "reasoning" : "text", "text",
                              json_from_bytes(text, size), "logprobs", is_reasoning ? NULL : unsent_logprobs(run)));
}

/* An id comes from the prompt, so that it differs between turns and a repeated request gets the same answer. */
static void on_call(const char *name, const char *arguments, size_t size, void *context) {
    reply *run = context;
    size_t index = json_array_size(run->calls);
    digest id = digest_of(buffer_text(&run->prompt.text), run->prompt.text.size);
    id = digest_chain(digest_chain(id, &index, sizeof index), arguments, size);
    json_t *call = json_pack("{s:o, s:s, s:o}", "id", json_sprintf("call_%.24s", digest_text(id).text), "name", name,
                             "arguments", json_from_bytes(arguments, size));
    json_array_append_new(run->calls, call);
    json_t *event = json_pack("{s:s, s:I}", "type", "tool_call", "index", (json_int_t)index);
    json_object_update(event, call);
    send_event(run, event);
}

static json_t *logprob_json(const hearth_model *model, hearth_logprob chance) {
    size_t size = 0;
    const char *bytes = hearth_token_bytes(model, chance.token, &size);
    json_t *numbers = json_array();
    for (size_t i = 0; i < size; i++)
        json_array_append_new(numbers, json_integer((unsigned char)bytes[i]));
    return json_pack("{s:o, s:o, s:f}", "token", json_from_bytes(bytes, size), "bytes", numbers, "logprob",
                     fmax(chance.logprob, LEAST_LOGPROB));
}

static void note_logprobs(reply *run, const hearth_piece *piece) {
    json_t *entry = logprob_json(run->model, piece->chosen), *top = json_array();
    for (size_t i = 0; i < piece->top_count; i++)
        json_array_append_new(top, logprob_json(run->model, piece->top[i]));
    json_object_set_new(entry, "top_logprobs", top);
    json_array_append_new(run->logprobs, entry);
}

static bool on_piece(const hearth_piece *piece, void *context) {
    reply *run = context;
    if (run->generated++ == 0)
        run->first_token_ms = clock_ms();
    hearth_token token = piece->chosen.token;
    unsigned flags = token == HEARTH_NO_TOKEN ? HEARTH_TOKEN_END : model_token_flags(run->model, token);
    if (run->logprobs && !(flags & HEARTH_TOKEN_END))
        note_logprobs(run, piece);
    run->reasoning_tokens += token != HEARTH_NO_TOKEN && parser_is_reasoning(run->parser);
    bool goes_on = parser_feed(run->parser, piece->text, piece->size);
    if (run->rules.protocol && flags & HEARTH_TOKEN_CONTROL && !(flags & HEARTH_TOKEN_END)) {
        size_t size = 0;
        const char *spelling = hearth_token_bytes(run->model, token, &size);
        if (is_protocol_tag(spelling, size))
            goes_on = parser_feed(run->parser, spelling, size);
    }
    /* A long call is held back whole, and the caller must still be able to cancel. */
    if (clock_ms() - run->last_event_ms > QUIET_MS)
        send_event(run, json_pack("{s:s, s:I}", "type", "progress", "generated", (json_int_t)run->generated));
    return goes_on && !run->cancelled;
}

/* With tool_choice "none" the tools stay in the prompt, which keeps it cached; only calling is barred. */
static hearth_token banned_token(const reply *run, const json_t *request) {
    bool barred = run->rules.protocol && text_equals(json_text_at(request, "tool_choice", NULL), "none");
    return barred ? markup_token(run->model, run->rules.protocol->open_tag) : HEARTH_NO_TOKEN;
}

/* Everything that can refuse the request. */
static hearth_status prepare(reply *run, const json_t *request, hearth_error *error) {
    const chat_format *format;
    TRY(prompt_prepare(run->model, request, &format, error));
    run->rules = request_rules(request, format);
    TRY(request_generation(request, run->model, banned_token(run, request), &run->generation, error));
    TRY(prompt_make(run->model, format, request, &run->prompt, &run->rules.reasoning, error));
    size_t count = run->prompt.tokens.count;
    uint32_t context = hearth_model_profile(run->model)->context;
    if (count == 0)
        return FAIL(error, HEARTH_INVALID, "the prompt is empty");
    if (count > context)
        return FAIL_COUNTS(error, HEARTH_CONTEXT_EXCEEDED, count, context,
                           "the prompt has %zu tokens, but the context holds %u", count, context);
    TRY(constraint_open(run->model, &run->rules, &run->constraint, error));
    run->generation.options.constraint = run->constraint;
    run->logprobs = run->generation.options.logprobs ? json_array() : NULL;
    run->parser = parser_open(&run->rules, (parser_sink){on_text, on_call, run});
    return HEARTH_OK;
}

static bool hit_limit(const hearth_ending *ending) {
    return ending->finish == HEARTH_FINISH_LENGTH || ending->finish == HEARTH_FINISH_CONTEXT;
}

static hearth_status unless_cancelled(const reply *run, hearth_error *error) {
    return run->cancelled ? FAIL(error, HEARTH_CANCELLED, "the request was cancelled") : HEARTH_OK;
}

static hearth_status generate(reply *run, const json_t *request, hearth_ending *ending, hearth_error *error) {
    send_event(run, json_pack("{s:s, s:I}", "type", "start", "prompt_tokens", (json_int_t)run->prompt.tokens.count));
    TRY(unless_cancelled(run, error));
    hearth_prompt prompt = chat_prompt_view(&run->prompt, request);
    TRY(hearth_session_prompt(run->session, &prompt, error));
    hearth_status status =
        hearth_session_generate(run->session, &run->generation.options, on_piece, run, ending, error);
    const char *reason = constraint_failure(run->constraint);
    if (status != HEARTH_OK && reason)
        return FAIL(error, HEARTH_INVALID, "the schema could not be enforced: %.*s", (int)strcspn(reason, "\n"),
                    reason);
    TRY(status);
    parser_finish(run->parser, ending->finish != HEARTH_FINISH_END);
    if (run->logprobs_sent < json_array_size(run->logprobs))
        on_text("", 0, false, run);
    return unless_cancelled(run, error);
}

static json_t *result_of(const reply *run, const hearth_ending *ending) {
    const char *finish = hit_limit(ending) ? "length" : json_array_size(run->calls) ? "tool_calls" : "stop";
    const char *stop = ending->finish == HEARTH_FINISH_STOP ? run->generation.stops.items[ending->stop_index] : NULL;
    json_t *usage = session_usage_json(run->session);
    json_object_set_new(usage, "reasoning_tokens", json_integer((json_int_t)run->reasoning_tokens));
    return json_pack("{s:o, s:o, s:O, s:s, s:s*, s:o*, s:O*, s:o, s:f, s:o}", "text",
                     json_from_bytes(buffer_text(&run->text), run->text.size), "reasoning",
                     json_from_bytes(buffer_text(&run->reasoning), run->reasoning.size), "tool_calls", run->calls,
                     "finish", finish, "stop", stop, "context_full",
                     ending->finish == HEARTH_FINISH_CONTEXT ? json_true() : NULL, "logprobs", run->logprobs, "ttft_ms",
                     run->generated ? json_real(run->first_token_ms - run->started_ms) : json_null(), "total_ms",
                     clock_ms() - run->started_ms, "usage", usage);
}

static void reply_free(reply *run) {
    parser_close(run->parser);
    constraint_close(run->constraint);
    generation_free(&run->generation);
    output_rules_free(&run->rules);
    chat_prompt_free(&run->prompt);
    buffer_free(&run->text);
    buffer_free(&run->reasoning);
    json_decref(run->calls);
    json_decref(run->logprobs);
}

hearth_status reply_run(hearth_session *session, const json_t *request, reply_emit_fn emit, void *context,
                        json_t **result, hearth_error *error) {
    reply run = {
        .session = session,
        .model = hearth_session_model(session),
        .emit = emit,
        .context = context,
        .calls = json_array(),
        .started_ms = clock_ms(),
    };
    hearth_ending ending = {0};
    hearth_status status = prepare(&run, request, error);
    if (status == HEARTH_OK) {
        hearth_session_watch(session, on_progress, &run);
        status = generate(&run, request, &ending, error);
        hearth_session_watch(session, NULL, NULL);
    }
    *result = status == HEARTH_OK ? result_of(&run, &ending) : NULL;
    reply_free(&run);
    return status;
}
