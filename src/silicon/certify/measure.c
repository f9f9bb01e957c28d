/* Speed and exactness. One cold prefill is the reference for a whole context: each later step strays from that
 * state in its own way, comes back to the same prompt, and must give the same rows of logits. */
#include "base/clock.h"
#include "base/file.h"
#include "session/session.h"
#include "silicon/certify/exam.h"
#include "silicon/memory.h"

#include <math.h>

static void set_count(json_t *found, const char *key, size_t count) {
    json_object_set_new(found, key, json_integer((json_int_t)count));
}

static void set_real(json_t *found, const char *key, double value) {
    json_object_set_new(found, key, isfinite(value) ? json_real(value) : json_null());
}

static bool count_piece(const hearth_piece *piece, void *count) {
    *(size_t *)count += piece->chosen.token != HEARTH_NO_TOKEN;
    return true;
}

static hearth_status check_tokenizer(hearth_model *model, hearth_error *error) {
    static const char sample[] = "def total(items): return sum(item.price for item in items) # in cents";
    hearth_tokens tokens = {0};
    buffer spelled = {0};
    hearth_status status = hearth_tokenize(model, sample, strlen(sample), HEARTH_TEXT_PLAIN, &tokens, error);
    for (size_t i = 0, size = 0; i < tokens.count; i++) {
        const char *bytes = hearth_token_bytes(model, tokens.items[i], &size);
        buffer_append(&spelled, bytes, size);
    }
    if (status == HEARTH_OK && !text_equals(buffer_text(&spelled) + (buffer_text(&spelled)[0] == ' '), sample))
        status = FAIL(error, HEARTH_ENGINE_FAILED, "the tokens of a text do not spell that text");
    buffer_free(&spelled);
    hearth_tokens_free(&tokens);
    return status;
}

static hearth_status check_logits(exam *run, hearth_error *error) {
    const float *logits = NULL;
    TRY(hearth_session_logits(run->session, &logits, error));
    for (size_t i = 0; i < hearth_model_profile(run->model)->vocab_size; i++)
        if (isnan(logits[i]))
            return FAIL(error, HEARTH_ENGINE_FAILED, "the logits are not numbers");
    return HEARTH_OK;
}

hearth_status measure_basics(exam *run, json_t *found, hearth_error *error) {
    size_t streamed = 0;
    hearth_generate_options options = {.size = sizeof options, .max_tokens = COMPARED_TOKENS, .ignore_end = true};
    TRY(check_tokenizer(run->model, error));
    TRY(exam_prompt(run, run->text.prompt.tokens.items, SHORT_PROMPT, true, error));
    options.no_speculation = true;
    TRY(hearth_session_generate(run->session, &options, count_piece, &streamed, NULL, error));
    const hearth_metrics *metrics = hearth_session_metrics(run->session);
    if (streamed != COMPARED_TOKENS || metrics->completion_tokens != streamed ||
        metrics->evaluated_tokens != SHORT_PROMPT)
        return FAIL(error, HEARTH_ENGINE_FAILED,
                    "%d tokens in and %d out were counted as %zu and %zu, with %zu streamed", SHORT_PROMPT,
                    COMPARED_TOKENS, metrics->evaluated_tokens, metrics->completion_tokens, streamed);
    set_count(found, "streamed_tokens", streamed);
    return HEARTH_OK;
}

static int64_t swapped_pages(const exam *run) {
    system_memory now = system_memory_read(run->system_root);
    return now.pages_swapped_in < 0 || now.pages_swapped_out < 0 ? -1 : now.pages_swapped_in + now.pages_swapped_out;
}

/* The first token came with the prompt, so it is not timed here. */
static hearth_status measure_decode(exam *run, trace *seen, hearth_error *error) {
    trace rest = {0};
    sensors_start(&run->sensors);
    int64_t pages = swapped_pages(run);
    double start = clock_ms();
    TRY(exam_trace(run->session, COMPARED_TOKENS - 1, seen, error));
    TRY(exam_trace(run->session, DECODED_TOKENS - (COMPARED_TOKENS - 1), &rest, error));
    double speed = DECODED_TOKENS * 1000 / (clock_ms() - start);
    json_t *decode = json_pack("{s:i, s:f, s:o, s:o}", "tokens", DECODED_TOKENS, "tokens_per_second", speed,
                               "swap_events", json_from_measure(pages < 0 ? -1 : swapped_pages(run) - pages),
                               "helper_processes", json_from_measure(child_process_count(run->system_root)));
    sensors_describe(&run->sensors, decode);
    json_object_set_new(run->entry, "decode", decode);
    return HEARTH_OK;
}

static json_t *megabytes(int64_t bytes) { return bytes < 0 ? json_null() : json_real((double)bytes / (double)MIB); }

hearth_status measure_cold(exam *run, json_t *found, hearth_error *error) {
    const hearth_tokens *tokens = &run->text.prompt.tokens;
    trace seen = {0};
    TRY(exam_restart(run, error));
    sensors_start(&run->sensors);
    double start = clock_ms();
    TRY(exam_prompt(run, tokens->items, tokens->count, true, error));
    hearth_metrics metrics = *hearth_session_metrics(run->session);
    TRY(check_logits(run, error));
    TRY(exam_trace(run->session, 1, &seen, error));
    set_real(found, "ttft_ms", clock_ms() - start);
    sensors_describe(&run->sensors, found);
    set_count(found, "tokens", metrics.evaluated_tokens);
    set_real(found, "ms", metrics.prefill_ms);
    set_real(found, "prompt_tps", (double)metrics.evaluated_tokens * 1000 / metrics.prefill_ms);
    TRY(measure_decode(run, &seen, error));
    json_object_update_new(found,
                           json_pack("{s:o, s:o, s:s, s:s}", "device_memory_peak_mb",
                                     megabytes(hearth_session_memory(run->session).device_bytes), "host_memory_peak_mb",
                                     megabytes(process_memory_read("/", uv_os_getpid()).peak), "greedy_digest",
                                     digest_text(seen.tokens).text, "logits_digest", digest_text(seen.logits).text));
    return HEARTH_OK;
}

static void note_equality(exam *run, json_t *found, bool same_tokens, bool same_logits) {
    json_object_set_new(found, "equivalent_to_cold_greedy", json_boolean(same_tokens));
    json_object_set_new(found, "logits_identical", json_boolean(same_logits));
    if (!same_tokens || !same_logits)
        exam_drop_session(run);
}

/* Appends the document from `from` on, and compares what follows with the cold run. */
static hearth_status finish_document(exam *run, size_t from, json_t *found, hearth_error *error) {
    const hearth_tokens *tokens = &run->text.prompt.tokens;
    const json_t *cold = json_object_get(run->entry, "cold_full_prefill");
    trace seen = {0};
    double start = clock_ms();
    TRY(hearth_session_append(run->session, tokens->items + from, tokens->count - from, error));
    set_count(found, "cached_tokens", hearth_session_metrics(run->session)->cached_tokens);
    set_count(found, "evaluated_tokens", hearth_session_metrics(run->session)->evaluated_tokens);
    TRY(exam_trace(run->session, 1, &seen, error));
    set_real(found, "ttft_ms", clock_ms() - start);
    TRY(exam_trace(run->session, COMPARED_TOKENS - 1, &seen, error));
    note_equality(run, found, text_equals(digest_text(seen.tokens).text, json_text_at(cold, "greedy_digest", "")),
                  text_equals(digest_text(seen.logits).text, json_text_at(cold, "logits_digest", "")));
    return HEARTH_OK;
}

/* The document with its last `count` tokens changed; each `variant` changes them in another way. */
static hearth_status prompt_changed(exam *run, size_t count, size_t variant, hearth_error *error) {
    const hearth_tokens *tokens = &run->text.prompt.tokens;
    hearth_token *changed = xmemdup(tokens->items, tokens->count * sizeof *changed);
    for (size_t i = tokens->count - count; i < tokens->count; i++)
        changed[i] = (hearth_token)(((size_t)changed[i] + variant) % hearth_model_profile(run->model)->vocab_size);
    hearth_status status = exam_prompt(run, changed, tokens->count, false, error);
    free(changed);
    return status;
}

hearth_status measure_rewind(exam *run, json_t *found, hearth_error *error) {
    size_t kept = run->text.prompt.tokens.count - SUFFIX_TOKENS;
    set_count(found, "rewind_to", kept);
    set_count(found, "new_suffix_tokens", SUFFIX_TOKENS);
    TRY(prompt_changed(run, SUFFIX_TOKENS, 1, error));
    TRY(hearth_session_rewind(run->session, kept, error));
    return finish_document(run, kept, found, error);
}

hearth_status measure_append(exam *run, json_t *found, hearth_error *error) {
    /* An odd length, as a turn's is, that does not end where the rewind did. */
    size_t first_turn = (run->text.prompt.tokens.count - SUFFIX_TOKENS / 2) | 1;
    /* Getting back to the first turn is a rewind. Unless that was just proven, it must not decide this result.
     * And a model with checkpoints would find the second turn among them. */
    if (!finding_is_exact(json_object_get(run->entry, "rewind_suffix")) ||
        !hearth_model_capabilities(run->model)->can_remove_tail)
        TRY(exam_restart(run, error));
    set_count(found, "new_tokens", run->text.prompt.tokens.count - first_turn);
    TRY(exam_prompt(run, run->text.prompt.tokens.items, first_turn, false, error));
    return finish_document(run, first_turn, found, error);
}

static hearth_status trace_branch(exam *run, trace *seen, hearth_error *error) {
    hearth_session *branch = NULL;
    TRY(hearth_session_branch(run->session, &branch, error));
    hearth_status status = exam_trace(branch, COMPARED_TOKENS, seen, error);
    session_forget(branch);
    hearth_session_close(branch);
    return status;
}

/* It follows the cold run, whose session was never rewound, and saves in the middle of its output. */
hearth_status measure_snapshot(exam *run, json_t *found, hearth_error *error) {
    bool raw = hearth_model_capabilities(run->model)->can_snapshot_kv;
    trace expected = {0}, branched = {0}, resumed = {0};
    const float *logits = NULL;
    system_memory memory = system_memory_read("/");
    int64_t usable = system_memory_usable(&memory);
    if (usable >= 0 && (uint64_t)usable < 2 * run->plan.facts.kv_bytes_per_token * run->text.context)
        return exam_skip(found, "a snapshot and a branch of this context do not fit in memory");
    if (!run->session)
        TRY(exam_prompt(run, run->text.prompt.tokens.items, run->text.prompt.tokens.count, true, error));
    double start = clock_ms();
    TRY(hearth_session_save(run->session, run->scratch_file, error));
    set_real(found, "save_ms", clock_ms() - start);
    set_count(found, "bytes", file_stat(run->scratch_file).size);
    TRY(exam_trace(run->session, COMPARED_TOKENS, &expected, error));
    TRY(exam_restart(run, error));
    start = clock_ms();
    TRY(hearth_session_restore(run->session, run->scratch_file, error));
    TRY(hearth_session_logits(run->session, &logits, error));
    set_real(found, "restore_ms", clock_ms() - start);
    file_remove(run->scratch_file, NULL);
    exam_advance(run, 0);
    TRY(trace_branch(run, &branched, error));
    TRY(exam_trace(run->session, COMPARED_TOKENS, &resumed, error));
    json_object_update_new(found, json_pack("{s:b, s:s}", "supported", true, "method", raw ? "raw_kv" : "replay"));
    note_equality(run, found,
                  digest_equals(expected.tokens, resumed.tokens) && digest_equals(expected.tokens, branched.tokens),
                  digest_equals(expected.logits, resumed.logits) && digest_equals(expected.logits, branched.logits));
    return HEARTH_OK;
}

static void add_point(json_t *points, size_t changed, size_t evaluated, double ttft_ms) {
    json_array_append_new(points, json_pack("{s:I, s:I, s:f}", "changed_tokens", (json_int_t)changed,
                                            "evaluated_tokens", (json_int_t)evaluated, "ttft_ms", ttft_ms));
}

hearth_status measure_curve(exam *run, json_t *found, hearth_error *error) {
    static const size_t changes[] = {0, 256, 1024, 4096, 8192, 16384};
    size_t length = run->text.prompt.tokens.count;
    json_t *points = json_array();
    json_object_set_new(found, "points", points);
    set_count(found, "prompt_tokens", length);
    /* Without reuse every point would be another cold prefill. */
    bool reuses = findings_stay_hot(run->entry);
    if (reuses)
        TRY(prompt_changed(run, 0, 0, error));
    for (size_t i = 0; reuses && i < COUNT_OF(changes) && changes[i] < length; i++) {
        trace first = {0};
        double start = clock_ms();
        TRY(prompt_changed(run, changes[i], i + 1, error));
        TRY(exam_trace(run->session, 1, &first, error));
        add_point(points, changes[i], hearth_session_metrics(run->session)->evaluated_tokens, clock_ms() - start);
    }
    add_point(points, length, length, json_number_at(json_object_get(run->entry, "cold_full_prefill"), "ttft_ms", 0));
    return HEARTH_OK;
}
