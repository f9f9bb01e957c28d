/* Lets Python call src/chat: one JSON command a line in, one answer a line out.
 * chat_driver [MODEL [CONTEXT [THREADS]]] */
#include "base/clock.h"
#include "base/text.h"
#include "chat/constraint.h"
#include "chat/jinja.h"
#include "chat/parser.h"
#include "chat/prompt.h"

#include <stdio.h>

static hearth_model *model;
static hearth_session *session;

static json_t *text_of(const buffer *text) { return json_from_bytes(buffer_text(text), text->size); }

static hearth_status render(json_t *command, json_t *answer, hearth_error *error) {
    glue_template *compiled;
    TRY(jinja_compile(json_text_at(command, "template", ""), &compiled, error));
    buffer text = {0};
    hearth_status status = jinja_render(compiled, json_object_get(command, "variables"), &text, error);
    json_object_set_new(answer, "text", status == HEARTH_OK ? text_of(&text) : json_null());
    buffer_free(&text);
    glue_template_free(compiled);
    return status;
}

static json_t *spelling(hearth_token token) {
    size_t size;
    const char *bytes = hearth_token_bytes(model, token, &size);
    return json_from_bytes(bytes, size);
}

static hearth_status prompt(json_t *command, json_t *answer, hearth_error *error) {
    const json_t *request = json_object_get(command, "request");
    chat_prompt made;
    double started = clock_ms();
    if (json_flag_at(command, "next", false))
        TRY(chat_prompt_next(model, request, request_get(command, "result"), &made, error));
    else
        TRY(chat_prompt_make(model, request, &made, error));
    json_object_set_new(answer, "ms", json_real(clock_ms() - started));
    json_t *tokens = json_array(), *markup = json_array(), *marks = json_array(), *parts = json_array();
    for (size_t i = 0; i < made.tokens.count; i++) {
        json_array_append_new(tokens, json_integer(made.tokens.items[i]));
        if (model_token_flags(model, made.tokens.items[i]) & (HEARTH_TOKEN_CONTROL | HEARTH_TOKEN_ADDED))
            json_array_append_new(markup, spelling(made.tokens.items[i]));
    }
    for (size_t i = 0; i < made.marks.count; i++)
        json_array_append_new(marks, json_pack("[i, i]", (int)made.marks.items[i].end, made.marks.items[i].meaning));
    for (size_t i = 0; i < made.parts.count; i++)
        json_array_append_new(
            parts, json_pack("[i, i]", (int)made.parts.items[i].token_start, (int)made.parts.items[i].token_end));
    json_object_update_new(answer, json_pack("{s:o, s:o, s:o, s:o, s:o}", "text", text_of(&made.text), "tokens", tokens,
                                             "markup", markup, "marks", marks, "parts", parts));
    chat_prompt_free(&made);
    return HEARTH_OK;
}

static bool keep_event(const json_t *event, void *answer) {
    json_array_append(json_object_get(answer, "events"), (json_t *)event);
    return !text_equals(json_text_at(event, "type", ""), json_text_at(answer, "cancel_at", NULL));
}

static hearth_status reply(json_t *command, json_t *answer, hearth_error *error) {
    json_object_update_new(answer, json_pack("{s:[], s:O*}", "events", "cancel_at", request_get(command, "cancel_at")));
    json_t *result;
    TRY(reply_run(session, json_object_get(command, "request"), keep_event, answer, &result, error));
    json_object_update_new(answer, result);
    return hearth_session_store(session, error);
}

static hearth_status rules_of(json_t *command, output_rules *rules, hearth_error *error) {
    const json_t *request = json_object_get(command, "request");
    const chat_format *format;
    TRY(prompt_prepare(model, request, &format, error));
    *rules = request_rules(request, format);
    chat_prompt made;
    hearth_status status = prompt_make(model, format, request, &made, &rules->reasoning, error);
    chat_prompt_free(&made);
    return status;
}

static void keep_text(const char *text, size_t size, bool is_reasoning, void *events) {
    json_array_append_new(events, json_pack("[s, s%]", is_reasoning ? "reasoning" : "text", text, size));
}

static void keep_call(const char *name, const char *arguments, size_t size, void *events) {
    json_array_append_new(events, json_pack("[s, s, s%]", "call", name, arguments, size));
}

static hearth_status parse(json_t *command, json_t *answer, hearth_error *error) {
    output_rules rules;
    TRY(rules_of(command, &rules, error));
    json_t *events = json_array(), *piece;
    output_parser *parser = parser_open(&rules, (parser_sink){keep_text, keep_call, events});
    size_t index;
    json_array_foreach (json_object_get(command, "pieces"), index, piece)
        parser_feed(parser, json_string_value(piece), json_string_length(piece));
    parser_finish(parser, json_flag_at(command, "cut_off", false));
    json_object_update_new(answer, json_pack("{s:o, s:s}", "events", events, "protocol", rules.protocol->name));
    parser_close(parser);
    output_rules_free(&rules);
    return HEARTH_OK;
}

/* Whether the constraint lets a model write this text and end. Its two ways of answering must agree. */
static hearth_status admits(json_t *command, json_t *answer, hearth_error *error) {
    output_rules rules;
    hearth_constraint *constraint;
    TRY(rules_of(command, &rules, error));
    hearth_status status = constraint_open(model, &rules, &constraint, error);
    output_rules_free(&rules);
    TRY(status);
    const char *text = json_text_at(command, "text", "");
    hearth_tokens tokens = {0};
    status = hearth_tokenize(model, text, strlen(text), HEARTH_TEXT_CONTROL, &tokens, error);
    tokens_append(&tokens, &model_info(model)->eos, 1);
    bool allowed = true;
    for (size_t i = 0; status == HEARTH_OK && allowed && i < tokens.count; i++) {
        hearth_token token = tokens.items[i];
        allowed = constraint->allows(constraint->context, token);
        const uint32_t *mask = constraint->mask(constraint->context);
        if (!mask || allowed != (mask[token / 32] >> token % 32 & 1))
            status = FAIL(error, HEARTH_MISMATCH, "the mask disagrees at token %zu", i);
        else if (allowed)
            constraint->accept(constraint->context, token);
    }
    json_object_set_new(answer, "admitted", json_boolean(allowed));
    hearth_tokens_free(&tokens);
    constraint_close(constraint);
    return status;
}

static void run_command(json_t *command) {
    static const struct {
        const char *name;
        hearth_status (*run)(json_t *command, json_t *answer, hearth_error *error);
    } commands[] = {{"render", render}, {"prompt", prompt}, {"reply", reply}, {"parse", parse}, {"admits", admits}};
    json_t *answer = json_object();
    hearth_error error;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (text_equals(commands[i].name, json_text_at(command, "op", "")) && commands[i].run(command, answer, &error))
            json_object_set_new(answer, "error", json_from_error(&error));
    json_dumpf(answer, stdout, JSON_COMPACT);
    puts("");
    fflush(stdout);
    json_decref(answer);
}

int main(int count, char **arguments) {
    hearth_model_options options = HEARTH_MODEL_OPTIONS_INIT;
    options.threads = count > 3 ? (uint32_t)strtoul(arguments[3], NULL, 10) : 1;
    options.grid = 16;
    options.context = count > 2 ? (uint32_t)strtoul(arguments[2], NULL, 10) : 0;
    hearth_error error;
    if (count > 1 &&
        (hearth_model_open(arguments[1], &options, &model, &error) || hearth_session_open(model, &session, &error))) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    for (json_t *command; (command = json_loadf(stdin, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL));) {
        run_command(command);
        json_decref(command);
    }
    if (model) {
        hearth_session_close(session);
        hearth_model_close(model);
    }
    return 0;
}
