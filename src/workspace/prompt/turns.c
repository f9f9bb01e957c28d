/* Earlier turns. A turn is replayed as it was sent, code and all, exactly while that keeps it cached and true: all
 * before it is unchanged, and so are the files that it showed. Otherwise it must be evaluated again anyway, and only
 * its log, question and answer are. When the window fills, turns lose their logs too, and then the oldest are
 * summarised. Each turn records how far that had gone, so that the next one starts with the same text. */
#include "workspace/prompt/plan.h"

enum { QUESTION_BYTES = 160, ANSWER_BYTES = 240 };

typedef struct history {
    const json_t *turns;
    size_t count;
    size_t summarised, stripped; /* how many of the oldest */
    size_t summary_bytes;
} history;

static digest with_segments(digest before, const json_t *segments) {
    for (size_t i = 0; i < json_array_size(segments); i++) {
        const char *text = segment_text(json_array_get(segments, i));
        before = digest_chain(before, text, strlen(text));
    }
    return before;
}

static void append_one_line(buffer *out, const char *text, size_t limit) {
    size_t start = out->size;
    append_clipped(out, text, strlen(text), limit);
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] == '\n')
            out->data[i] = ' ';
}

static size_t append_brief(buffer *out, const json_t *turn) {
    size_t start = out->size;
    buffer_puts(out, "- Asked: ");
    append_one_line(out, json_text_at(turn, "question", ""), QUESTION_BYTES);
    buffer_puts(out, " Answered: ");
    append_one_line(out, json_text_at(turn, "answer", ""), ANSWER_BYTES);
    buffer_putc(out, '\n');
    return out->size - start;
}

/* The first turn, which set the topic, and as many of the latest as fit. */
static json_t *summary_of(const plan *p, const history *past) {
    buffer trial = {0};
    append_brief(&trial, json_array_get(past->turns, 0));
    size_t first = past->summarised;
    while (first > 1 &&
           (append_brief(&trial, json_array_get(past->turns, first - 1)), trial.size <= past->summary_bytes))
        first--;
    buffer_free(&trial);
    buffer text = {0};
    buffer_puts(&text, "Summary of the earlier conversation:\n");
    append_brief(&text, json_array_get(past->turns, 0));
    if (first > 1)
        buffer_format(&text, "- (%zu more turns)\n", first - 1);
    for (size_t i = first; i < past->summarised; i++)
        append_brief(&text, json_array_get(past->turns, i));
    buffer_putc(&text, '\n');
    return segment_make(p->model, "summary", &text, "old turns no longer fit");
}

static bool is_replayable(const plan *p, const json_t *turn, digest before) {
    const json_t *sent = json_object_get(turn, "sent");
    bool is_true =
        json_array_size(sent) > 0 && text_equals(json_text_at(turn, "after", NULL), digest_text(before).text);
    for (size_t i = 0; is_true && i < json_array_size(sent); i++) {
        const json_t *segment = json_array_get(sent, i);
        is_true = !segment_path(segment) || segment_has_version(segment, plan_file_version(p, segment_path(segment)));
    }
    return is_true;
}

static void add_question(const plan *p, const json_t *turn, bool is_stripped, digest before, json_t *segments) {
    json_t *sent = json_object_get(turn, "sent");
    if (!is_stripped && is_replayable(p, turn, before)) {
        json_array_extend(segments, sent);
        return;
    }
    for (size_t i = 0; !is_stripped && i < json_array_size(sent); i++)
        if (segment_is(json_array_get(sent, i), "log"))
            json_array_append(segments, json_array_get(sent, i));
    json_array_append_new(segments,
                          segment_of_text(p->model, "turn", json_text_at(turn, "question", ""), "an earlier question"));
}

typedef struct replay {
    json_t *messages; /* lists of segments: a question's, its answer's, and so on */
    json_t *opening;
    size_t tokens;
    digest end;
} replay;

static replay replay_turns(const plan *p, const history *past) {
    replay out = {json_array(), json_array(), 0, with_segments((digest){0}, p->shown)};
    if (past->summarised > 0 && past->summary_bytes > 0)
        json_array_append_new(out.opening, summary_of(p, past));
    out.end = with_segments(out.end, out.opening);
    for (size_t i = past->summarised; i < past->count && out.tokens <= p->context; i++) {
        const json_t *turn = json_array_get(past->turns, i);
        json_t *question = json_array();
        add_question(p, turn, i < past->stripped, out.end, question);
        json_t *answer =
            json_pack("[o]", segment_of_text(p->model, "turn", json_text_at(turn, "answer", ""), "an earlier answer"));
        out.end = with_segments(with_segments(out.end, question), answer);
        json_array_extend(out.opening, question);
        out.tokens += segments_tokens(out.opening) + segments_tokens(answer) + 2 * MESSAGE_TOKENS;
        json_array_append_new(out.messages, out.opening);
        json_array_append_new(out.messages, answer);
        json_decref(question);
        out.opening = json_array();
    }
    out.tokens += segments_tokens(out.opening);
    return out;
}

static void replay_again(const plan *p, const history *past, replay *out) {
    json_decref(out->messages);
    json_decref(out->opening);
    *out = replay_turns(p, past);
}

/* Leaves room to spare, so that the history need not be evaluated again at the very next turn. */
static size_t first_kept_turn(const plan *p, const history *past, size_t budget) {
    size_t first = past->count;
    for (size_t tokens = 0; first > past->summarised; first--) {
        const char *question = json_text_at(json_array_get(past->turns, first - 1), "question", "");
        const char *answer = json_text_at(json_array_get(past->turns, first - 1), "answer", "");
        tokens += count_tokens(p->model, question, strlen(question)) + count_tokens(p->model, answer, strlen(answer)) +
                  2 * MESSAGE_TOKENS;
        if (tokens > (first == past->count ? budget * 3 / 4 : budget / 2))
            break;
    }
    return first;
}

static void make_room(plan *p, history *past, size_t budget, replay *out) {
    size_t before = past->summarised;
    past->stripped = past->count;
    replay_again(p, past, out);
    if (out->tokens <= budget * 3 / 4) {
        plan_notice(p, "The context is full: code and logs from earlier turns were dropped.");
        return;
    }
    past->summarised = MAX(first_kept_turn(p, past, budget), MIN(before + 1, past->count));
    past->summary_bytes = MAX(budget * 2 / 3, 1);
    replay_again(p, past, out);
    while (out->tokens > budget) {
        if (past->summarised < past->count)
            past->summarised++;
        else
            past->summary_bytes /= 2;
        replay_again(p, past, out);
    }
    plan_notice(p, "The context is full: the first %zu of %zu turns were %s.", past->summarised, past->count,
                past->summary_bytes ? "summarised" : "left out, with no room for a summary");
}

void turns_add(plan *p, size_t budget, json_t *opening) {
    const json_t *turns = json_object_get(p->request, "turns");
    size_t count = json_array_size(turns);
    const json_t *last = count ? json_array_get(turns, count - 1) : NULL;
    history past = {turns, count, MIN(segment_count(last, "summarised"), count), segment_count(last, "stripped"),
                    segment_count(last, "summary_bytes")};
    replay out = replay_turns(p, &past);
    if (out.tokens > budget)
        make_room(p, &past, budget, &out);
    for (size_t i = 0; i < json_array_size(out.messages); i++)
        plan_add_message(p, i % 2 ? "assistant" : "user", json_incref(json_array_get(out.messages, i)));
    json_array_extend(opening, out.opening);
    p->memory =
        json_pack("{s:s, s:I, s:I, s:I}", "after", digest_text(out.end).text, "summarised", (json_int_t)past.summarised,
                  "stripped", (json_int_t)past.stripped, "summary_bytes", (json_int_t)past.summary_bytes);
    json_decref(out.messages);
    json_decref(out.opening);
}

json_t *turn_make(const plan *p, const json_t *sent, const char *answer) {
    json_t *own = json_array();
    for (size_t i = 0; i < json_array_size(sent); i++)
        if (!segment_is(json_array_get(sent, i), "summary"))
            json_array_append(own, json_array_get(sent, i));
    json_t *turn = json_pack("{s:s, s:o, s:o}", "question", json_text_at(p->request, "question", ""), "answer",
                             json_from_text(answer), "sent", own);
    json_object_update(turn, p->memory);
    return turn;
}
