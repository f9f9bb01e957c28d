#include "cli/answer.h"

#include "base/clock.h"
#include "base/stream.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "node/client.h"

#include <inttypes.h>

/* A wait this short needs no explanation. */
enum { QUIET_MS = 400 };

char *indexing_text(const char *root, size_t done, size_t total) {
    return total ? xformat("Indexing: %zu of %zu files in %s", done, total, root)
                 : xformat("Looking for files: %zu so far in %s", done, root);
}

typedef struct watcher {
    answer_options options;
    const char *root;
    bool is_limited, is_looping;
    double started_at;
    char *activity; /* for the progress line; NULL once the answer itself shows */
    double prefill_started_at, prefill_ends_at;
    int64_t evaluated_at_start;
} watcher;

static void set_activity(watcher *watch, char *activity) {
    free(watch->activity);
    watch->activity = activity;
    watch->prefill_ends_at = 0;
}

static void on_prefill(watcher *watch, const json_t *event) {
    int64_t cached = json_integer_at(event, "cached", 0);
    int64_t evaluated = json_integer_at(event, "evaluated", 0);
    int64_t needed = json_integer_at(event, "total", 0) - cached;
    double now = clock_ms();
    set_activity(watch, xformat("Reading: %" PRId64 " of %" PRId64 " new tokens (%" PRId64 " cached)", evaluated,
                                needed, cached));
    if (watch->prefill_started_at == 0 || evaluated <= watch->evaluated_at_start) {
        watch->prefill_started_at = now;
        watch->evaluated_at_start = evaluated;
        return;
    }
    double ms_per_token = (now - watch->prefill_started_at) / (double)(evaluated - watch->evaluated_at_start);
    watch->prefill_ends_at = now + ms_per_token * (double)(needed - evaluated);
}

/* At a temperature of 0, a small model that has said something three times in a row goes on until the context is full.
 */
static bool ends_in_loop(const buffer *text) {
    enum { TIMES = 3, LEAST_BYTES = 1024, LONGEST_PERIOD = 4096 };
    const char *end = buffer_text(text) + text->size;
    for (size_t period = 1; period <= LONGEST_PERIOD; period++) {
        size_t span = MAX(TIMES * period, LEAST_BYTES);
        if (span > text->size)
            return false;
        if (memcmp(end - span, end - span + period, span - period) == 0)
            return true;
    }
    return false;
}

static void on_text(watcher *watch, const json_t *text) {
    const char *data = json_string_value(text);
    size_t size = json_string_length(text);
    watch->prefill_started_at = 0;
    buffer *received = watch->options.received;
    buffer_append(received, data, size);
    watch->is_looping =
        (watch->options.repeats && watch->options.repeats(received)) || (!watch->is_limited && ends_in_loop(received));
    bool counted = watch->options.display == ANSWER_COUNTED;
    set_activity(watch, counted ? xformat("Writing: %s", size_text(received->size).text) : NULL);
    if (watch->options.display == ANSWER_STREAMED)
        terminal_show(STREAM_OUTPUT, STYLE_PLAIN, data, size);
    else if (watch->options.display == ANSWER_ASIDE)
        terminal_show(STREAM_ERRORS, STYLE_DIM, data, size);
}

static void end_answer_line(const watcher *watch) {
    terminal_end_line(watch->options.display == ANSWER_STREAMED ? STREAM_OUTPUT : STREAM_ERRORS);
}

static void take_event(watcher *watch, const json_t *event) {
    const char *type = json_text_at(event, "type", "");
    if (text_equals(type, "text")) {
        on_text(watch, json_object_get(event, "text"));
    } else if (text_equals(type, "progress") && json_object_get(event, "total")) {
        on_prefill(watch, event);
    } else if (text_equals(type, "reasoning")) {
        set_activity(watch, xstrdup("Thinking"));
    } else if (text_equals(type, "queued")) {
        set_activity(watch, xformat("Waiting: %" PRId64 " ahead in the queue", json_integer_at(event, "ahead", 0)));
    } else if (text_equals(type, "indexing")) {
        set_activity(watch, indexing_text(watch->root, (size_t)json_integer_at(event, "done", 0),
                                          (size_t)json_integer_at(event, "total", 0)));
    } else if (text_equals(type, "start")) {
        set_activity(watch, xstrdup("Reading"));
    } else if (text_equals(type, "loading")) {
        set_activity(watch, xformat("Loading %s", json_text_at(event, "model", "the model")));
    } else if (text_equals(type, "notice")) {
        if (stream_is_terminal(STREAM_OUTPUT))
            end_answer_line(watch);
        terminal_print(STREAM_ERRORS, STYLE_DIM, "%s\n", json_text_at(event, "text", ""));
    }
}

static void show_activity(const watcher *watch) {
    double now = clock_ms();
    if (!watch->activity || now - watch->started_at < QUIET_MS)
        return;
    int seconds_left = (int)((watch->prefill_ends_at - now) / 1000) + 1;
    if (watch->prefill_ends_at <= now)
        cli_progress("%s", watch->activity);
    else if (seconds_left < 60)
        cli_progress("%s, about %d s left", watch->activity, seconds_left);
    else
        cli_progress("%s, about %s left", watch->activity, duration_text(seconds_left * 1000.0).text);
}

static bool on_event(const json_t *event, void *context) {
    watcher *watch = context;
    if (event && !watch->is_looping)
        take_event(watch, event);
    show_activity(watch);
    return !cli_interrupted() && !watch->is_looping;
}

json_t *unfinished_turn(const json_t *request, const buffer *received) {
    return json_pack("{s:O, s:o}", "question", json_object_get(request, "question"), "answer",
                     json_from_bytes(buffer_text(received), received->size));
}

hearth_status answer_get(const json_t *request, answer_options options, json_t **result, hearth_error *error) {
    buffer received = {0};
    options.received = options.received ? options.received : &received;
    watcher watch = {.options = options,
                     .root = json_text_at(request, "root", ""),
                     .is_limited = json_object_get(request, "max_tokens") != NULL,
                     .started_at = clock_ms()};
    set_activity(&watch, xstrdup("Preparing"));
    hearth_status status = node_call(request, on_event, &watch, result, error);
    end_answer_line(&watch);
    free(watch.activity);
    if (status == HEARTH_CANCELLED && watch.is_looping && !cli_interrupted()) {
        json_t *turn = unfinished_turn(request, options.received);
        *result =
            json_pack("{s:O, s:o, s:s}", "text", json_object_get(turn, "answer"), "turn", turn, "finish", "repetition");
        status = HEARTH_OK;
    }
    buffer_free(&received);
    return status == HEARTH_CANCELLED && cli_interrupted() ? FAIL(error, status, "interrupted") : status;
}

char *plan_summary(const json_t *plan) {
    return xformat("%s on %s", json_text_at(plan, "model", "the model"), json_text_at(plan, "device", "this machine"));
}

void answer_summarise(const json_t *result) {
    if (text_equals(json_text_at(result, "finish", NULL), "repetition")) {
        terminal_print(STREAM_ERRORS, STYLE_YELLOW, "The model began to repeat itself, and was stopped.\n");
        return;
    }
    if (text_equals(json_text_at(result, "finish", NULL), "length"))
        terminal_print(STREAM_ERRORS, STYLE_YELLOW, "The answer was cut short: %s.\n",
                       json_flag_at(result, "context_full", false) ? "the context is full (see --ctx)"
                                                                   : "it reached its limit (see --max-tokens)");
    const json_t *usage = json_object_get(result, "usage");
    const json_t *first_token = json_object_get(result, "ttft_ms");
    char *plan = plan_summary(json_object_get(result, "plan"));
    terminal_print(STREAM_ERRORS, STYLE_DIM,
                   "%s: %" PRId64 " tokens cached, %" PRId64 " evaluated, %" PRId64
                   " written; first in %s, all in %s\n",
                   plan, json_integer_at(usage, "cached_tokens", 0), json_integer_at(usage, "evaluated_tokens", 0),
                   json_integer_at(usage, "completion_tokens", 0),
                   json_is_number(first_token) ? duration_text(json_number_value(first_token)).text : "-",
                   duration_text(json_number_at(result, "total_ms", 0)).text);
    free(plan);
}
