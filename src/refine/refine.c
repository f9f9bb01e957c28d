#include "refine/refine.h"

#include "base/clock.h"
#include "node/client.h"
#include "refine/letters.h"
#include "refine/markup.h"
#include "refine/sentences.h"
#include "silicon/plan.h"

/* At most this many tokens are in a spare example, and around a segment. */
enum { EXAMPLE_TOKENS = 24, FRAME_TOKENS = 4 };

typedef struct watcher {
    const refinement *work;
    const refine_options *options;
} watcher;

static bool on_event(const json_t *event, void *context) {
    const watcher *watch = context;
    return event || watch->options->progress(watch->work, watch->options->context);
}

hearth_status refine_open(const char *path, const char *glossary, refinement *work, hearth_error *error) {
    *work = (refinement){0};
    const transcript *source = &work->source;
    hearth_status status = transcript_read(path, &work->source, error);
    size_t count = source->segments.count, sentence_ends = 0;
    work->segments = xcalloc(count + 1, sizeof *work->segments);
    work->texts = (char **)xcalloc(count + 1, sizeof *work->texts);
    TRY(status);
    for (size_t i = 0; i < count; i++) {
        const transcript_segment *segment = &source->segments.items[i];
        work->segments[i].spoken = markup_strip(source->text.data + segment->start, segment->size, source->format);
        sentence_ends += ends_sentence(work->segments[i].spoken);
    }
    work->marks_sentences = 4 * sentence_ends >= count;
    return refine_prompt_load(glossary, &work->prompt, error);
}

static bool is_too_long(const refined_segment *segment) { return strlen(segment->spoken) > SEGMENT_MAX_BYTES; }

json_t *refine_request(const refinement *work, size_t index) {
    const refined_segment *segment = &work->segments[index];
    char *folded = text_folded(is_too_long(segment) ? "" : segment->spoken);
    bool has_words = *folded;
    free(folded);
    return has_words ? refine_prompt_request(&work->prompt, segment->spoken) : NULL;
}

/* Takes the request over. */
static hearth_status call(const refinement *work, const refine_options *options, const char *op, json_t *request,
                          json_t **result, hearth_error *error) {
    json_object_set(request, "target", work->target);
    json_object_set_new(request, "op", json_string(op));
    json_object_update(request, (json_t *)options->generation);
    hearth_status status = node_call(request, on_event, &(watcher){work, options}, result, error);
    json_decref(request);
    return status;
}

/* Only whole chunks of the grid are reused, so what the stable start leaves over is evaluated with every segment.
 * Examples are added until it ends soon after a chunk does. */
static hearth_status fit_to_grid(refinement *work, const refine_options *options, hearth_error *error) {
    int64_t grid = json_integer_at(json_object_get(work->described, "profile"), "grid", 1), left_over = 0;
    if (grid <= EXAMPLE_TOKENS)
        return HEARTH_OK;
    do {
        json_t *counted = NULL;
        TRY(call(work, options, "count", refine_prompt_request(&work->prompt, ""), &counted, error));
        left_over = (json_integer_at(counted, "prompt_tokens", 0) - FRAME_TOKENS) % grid;
        json_decref(counted);
    } while (left_over > EXAMPLE_TOKENS && refine_prompt_lengthen(&work->prompt));
    return HEARTH_OK;
}

/* Once for the whole run, so that a new measurement cannot change the model midway. */
static hearth_status choose_model(refinement *work, json_t **reasons, hearth_error *error) {
    json_t *wanted = json_pack("{s:s}", "workload", "refine");
    json_object_update(wanted, work->target);
    model_plan plan;
    hearth_status status = plan_make(wanted, &plan, error);
    json_decref(wanted);
    TRY(status);
    json_object_set_new(work->target, "model", json_from_text(plan.artifact.id));
    *reasons = json_incref(json_object_get(plan.shown, "reasons"));
    plan_free(&plan);
    return HEARTH_OK;
}

/* It has no owner, and so outlasts the segments' state. */
static hearth_status cache_stable_start(const refinement *work, const refine_options *options, hearth_error *error) {
    json_t *request = refine_prompt_request(&work->prompt, "");
    json_object_set_new(request, "max_tokens", json_integer(1));
    hearth_status status = call(work, options, "reply", request, NULL, error);
    if (status == HEARTH_CONTEXT_EXCEEDED)
        error_prefix(error, "the instruction and the glossary");
    return status;
}

hearth_status refine_load(refinement *work, const refine_options *options, hearth_error *error) {
    json_t *reasons = NULL, *described = NULL;
    work->target = json_deep_copy(options->target);
    if (!json_object_get(work->target, "model") && !json_object_get(work->target, "profile"))
        TRY(choose_model(work, &reasons, error));
    hearth_status status = call(work, options, "describe", json_object(), &described, error);
    work->described = described;
    json_object_set_new(json_object_get(described, "plan"), "reasons", reasons);
    TRY(status);
    TRY(fit_to_grid(work, options, error));
    return cache_stable_start(work, options, error);
}

static digest journal_key(const refinement *work, const refine_options *options) {
    json_t *decisive = json_pack("[O?, O, o]", json_object_get(json_object_get(work->described, "profile"), "identity"),
                                 options->generation, refine_prompt_request(&work->prompt, ""));
    buffer text = {0};
    json_append_to(&text, decisive, JSON_COMPACT | JSON_SORT_KEYS);
    digest key = digest_chain(digest_of(text.data, text.size), buffer_text(&work->source.text), work->source.text.size);
    buffer_free(&text);
    json_decref(decisive);
    return key;
}

static hearth_status ask(refinement *work, const refine_options *options, json_t *request, json_t **answer,
                         hearth_error *error) {
    double started_at = clock_ms();
    json_t *result = NULL;
    json_object_set_new(request, "owner", json_string(work->owner.text));
    TRY(call(work, options, "reply", json_incref(request), &result, error));
    *answer = json_pack("{s:O, s:O, s:O?, s:O, s:f}", "text", json_object_get(result, "text"), "finish",
                        json_object_get(result, "finish"), "ttft_ms", json_object_get(result, "ttft_ms"), "usage",
                        json_object_get(result, "usage"), "wall_ms", clock_ms() - started_at);
    json_decref(result);
    return refine_journal_add(&work->journal, *answer, error);
}

static void add_usage(refine_usage *sum, const json_t *answer) {
    const json_t *usage = json_object_get(answer, "usage");
    sum->answers++;
    sum->wall_ms += json_number_at(answer, "wall_ms", 0);
    sum->ttft_ms += json_number_at(answer, "ttft_ms", 0);
    sum->decode_ms += json_number_at(usage, "decode_ms", 0);
    sum->cached_tokens += json_number_at(usage, "cached_tokens", 0);
    sum->evaluated_tokens += json_number_at(usage, "evaluated_tokens", 0);
    sum->completion_tokens += json_number_at(usage, "completion_tokens", 0);
    sum->drafted_tokens += json_number_at(usage, "drafted_tokens", 0);
    sum->accepted_tokens += json_number_at(usage, "accepted_tokens", 0);
}

static char *with_single_spaces(const char *text) {
    buffer words = {0};
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        size_t size = strcspn(text, " ");
        buffer_format(&words, "%s%.*s", words.size ? " " : "", (int)size, text);
        text += size;
    }
    return buffer_take(&words);
}

static const char *neighbour(const refinement *work, size_t index) {
    return index < work->source.segments.count && !is_too_long(&work->segments[index]) ? work->segments[index].spoken
                                                                                       : "";
}

static void judge(refinement *work, size_t index, const json_t *answer) {
    refined_segment *segment = &work->segments[index];
    const char *before = neighbour(work, index - 1), *after = neighbour(work, index + 1);
    char *words = with_single_spaces(json_text_at(answer, "text", ""));
    segment->proposed =
        with_edges_of(segment->spoken, words, work->marks_sentences && sentence_runs_on(before, segment->spoken),
                      work->marks_sentences && sentence_runs_on(segment->spoken, after));
    free(words);
    segment->reason = guard_check(&(guard_case){segment->spoken, segment->proposed, before, after, work->prompt.terms});
    if (!segment->reason && !text_equals(json_text_at(answer, "finish", NULL), "stop"))
        segment->reason = REJECTED_LENGTH;
    if (!segment->reason && !text_equals(segment->spoken, segment->proposed)) {
        const transcript *source = &work->source;
        const transcript_segment *place = &source->segments.items[index];
        work->texts[index] =
            markup_restore(source->text.data + place->start, place->size, source->format, segment->proposed);
        segment->reason = work->texts[index] ? REJECTED_NOT : REJECTED_FORMAT;
    }
    segment->outcome = segment->reason ? OUTCOME_REJECTED : work->texts[index] ? OUTCOME_CHANGED : OUTCOME_UNCHANGED;
}

static hearth_status refine_segment(refinement *work, const refine_options *options, size_t index,
                                    hearth_error *error) {
    refined_segment *segment = &work->segments[index];
    if (is_too_long(segment)) {
        segment->outcome = OUTCOME_REJECTED;
        segment->reason = REJECTED_TOO_LONG;
    }
    json_t *request = refine_request(work, index);
    if (!request)
        return HEARTH_OK;
    json_t *answer = json_incref(json_array_get(work->journal.answers, (size_t)work->usage.answers));
    work->resumed += answer != NULL;
    hearth_status status = answer ? HEARTH_OK : ask(work, options, request, &answer, error);
    if (status == HEARTH_OK) {
        add_usage(&work->usage, answer);
        judge(work, index, answer);
    } else if (status != HEARTH_CANCELLED) {
        error_prefix(error, "the segment at line %zu", work->source.segments.items[index].line);
    }
    json_decref(answer);
    json_decref(request);
    return status;
}

hearth_status refine_run(refinement *work, const refine_options *options, hearth_error *error) {
    digest key = journal_key(work, options);
    work->owner = digest_text(key);
    TRY(refine_journal_open(key, &work->journal, error));
    for (; work->done < work->source.segments.count; work->done++) {
        if (!options->progress(work, options->context))
            return FAIL(error, HEARTH_CANCELLED, "interrupted");
        TRY(refine_segment(work, options, work->done, error));
    }
    return HEARTH_OK;
}

/* The segments' state would only crowd out the cache, and flatter a later measurement. */
static void forget_segments(const refinement *work) {
    json_t *request = json_pack("{s:s, s:s}", "op", "forget", "owner", work->owner.text);
    node_call(request, NULL, NULL, NULL, NULL);
    json_decref(request);
}

void refine_close(refinement *work, bool delivered) {
    if (delivered && work->usage.answers > 0)
        forget_segments(work);
    refine_journal_close(&work->journal, delivered);
    for (size_t i = 0; i < work->source.segments.count; i++) {
        free(work->segments[i].spoken);
        free(work->segments[i].proposed);
        free(work->texts[i]);
    }
    free(work->segments);
    free((void *)work->texts);
    json_decref(work->described);
    json_decref(work->target);
    refine_prompt_free(&work->prompt);
    transcript_free(&work->source);
}
