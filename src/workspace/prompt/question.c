/* The messages after the prefix, and the sharing out of the room that it leaves. What the next question is likeliest to
 * repeat comes first: earlier turns, the evidence, changes, and only then an edit's example and the question. */
#include "workspace/prompt/plan.h"

/* What is left for more messages, with `answer` tokens kept free. */
static size_t room_left(const plan *p, size_t answer) {
    size_t used = segments_tokens(p->shown) + (json_array_size(p->messages) + 2) * MESSAGE_TOKENS + answer;
    if (p->tools) {
        buffer text = {0};
        json_append_to(&text, p->tools, 0);
        used += 2 * count_tokens(p->model, text.data, text.size);
        buffer_free(&text);
    }
    return tokens_less(p->context, used);
}

static void add_text_message(const plan *p, const char *kind, const char *text, const char *reason, json_t *messages) {
    json_array_append_new(messages, json_pack("[o]", segment_of_text(p->model, kind, text, reason)));
}

/* Lists of segments: the end of the user's message, and then the model's and the user's by turns. */
static json_t *closing_messages(const plan *p) {
    json_t *messages = json_array();
    const json_t *example = json_object_get(p->request, "example");
    if (example) {
        add_text_message(p, "format", json_text_at(example, "question", ""), "an example's task", messages);
        add_text_message(p, "format", json_text_at(example, "answer", ""), "its answer", messages);
    }
    json_t *segments = json_array();
    bool is_edit = text_equals(json_text_at(p->request, "mode", NULL), "edit");
    const char *instructions = json_text_at(p->request, "instructions", "");
    buffer text = {0};
    if (is_edit && *instructions) {
        buffer_format(&text, "%s%s\n", instructions, text_ends_with(instructions, "\n") ? "" : "\n");
        json_array_append_new(segments, segment_make(p->model, "format", &text, "how to write an edit"));
    }
    if (*plan_question_text(p)) {
        buffer_format(&text, "%s: %s", is_edit ? "Task" : "Question", plan_question_text(p));
        json_array_append_new(segments, segment_make(p->model, "question", &text, "asked"));
    }
    json_array_append_new(messages, segments);
    const json_t *retry = json_object_get(p->request, "retry");
    if (retry) {
        add_text_message(p, "turn", json_text_at(retry, "answer", ""), "an answer that was refused", messages);
        add_text_message(p, "turn", json_text_at(retry, "question", ""), "why", messages);
    }
    return messages;
}

static size_t tokens_of_messages(const json_t *messages) {
    size_t tokens = 0;
    for (size_t i = 0; i < json_array_size(messages); i++)
        tokens += segments_tokens(json_array_get(messages, i)) + (i ? MESSAGE_TOKENS : 0);
    return tokens;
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
    json_t *closing = closing_messages(p);
    size_t question = tokens_of_messages(closing);
    size_t required = question + segments_tokens(p->changes);
    if (required > room_left(p, p->reserved / 2))
        drop_map(p);
    if (segments_tokens(p->shown) + required > p->context) {
        json_decref(closing);
        return refuse(p, segments_tokens(p->shown) + required, question, error);
    }
    /* Where pins leave little, the answer shares it with the rest. */
    p->reserved = MAX(MIN(p->reserved, tokens_less(room_left(p, 0), required) / 2), SHORTEST_ANSWER);
    size_t room = tokens_less(room_left(p, p->reserved), required);
    size_t notices = json_array_size(p->notices);
    json_t *log = log_choose(p, room);
    size_t log_notices = json_array_size(p->notices) - notices;
    room = tokens_less(room, segment_count(log, "tokens"));
    json_t *segments = json_array();
    turns_add(p, room - MIN(p->code_budget, room / 3), segments);
    bool is_old_log = log && plan_has_shown(p, log);
    /* The turn that brought it told of it. */
    while (is_old_log && log_notices-- > 0)
        json_array_remove(p->notices, notices);
    required += segments_tokens(segments) + (is_old_log ? 0 : segment_count(log, "tokens"));
    evidence_add(p, log, tokens_less(room_left(p, p->reserved), required), segments);
    for (size_t i = 0; i < json_array_size(p->changes); i++)
        plan_add_unless_shown(p, segments, json_array_get(p->changes, i));
    json_array_extend(segments, json_array_get(closing, 0));
    plan_add_message(p, "user", segments);
    for (size_t i = 1; i < json_array_size(closing); i++)
        plan_add_message(p, i % 2 ? "assistant" : "user", json_incref(json_array_get(closing, i)));
    json_decref(closing);
    json_decref(log);
    return make_prompt(p, segments, question, error);
}

hearth_status plan_next(plan *p, hearth_error *error) {
    json_t *opening = json_array();
    size_t room = room_left(p, p->reserved);
    turns_add(p, room - MIN(p->code_budget, room / 3), opening);
    json_decref(opening);
    return chat_prompt_next(p->model, p->reply_request, NULL, &p->prompt, error);
}
