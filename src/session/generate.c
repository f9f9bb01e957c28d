/* The generation loop. A step evaluates the last token together with a draft, then samples row after row for as long
 * as the samples are what was drafted. So the output is always what sampling chose. */
#include "base/clock.h"
#include "session/prediction.h"
#include "session/private.h"
#include "session/sampler.h"
#include "session/text_stream.h"

enum { MOST_DRAFTED = 63 };

typedef struct generation {
    hearth_session *session;
    hearth_generate_options options;
    hearth_stream_fn stream;
    void *context;
    sampler chooser;
    text_stream text;
    drafter drafts;
    hearth_tokens searched; /* by the drafter: any draft source, then the session's tokens */
    prediction expected;
    size_t most_drafted, made;
    bool done;
    hearth_finish finish;
} generation;

static hearth_status choose(generation *run, const float *logits, hearth_token *token, hearth_error *error) {
    const hearth_session *session = run->session;
    const hearth_constraint *constraint = run->options.constraint;
    sampled_history history = {session->tokens.items, session->tokens.count, session->prompt_length};
    *token = sampler_pick(&run->chooser, logits, &history, NULL);
    if (*token == HEARTH_NO_TOKEN)
        return FAIL(error, HEARTH_ENGINE_FAILED, "the model's logits are not finite numbers; its file may be damaged");
    if (!constraint)
        return HEARTH_OK;
    /* Checking one token is far cheaper than listing all that are allowed, and it usually passes. */
    if (!constraint->allows(constraint->context, *token)) {
        const uint32_t *allowed = constraint->mask(constraint->context);
        *token = allowed ? sampler_pick(&run->chooser, logits, &history, allowed) : HEARTH_NO_TOKEN;
        if (*token == HEARTH_NO_TOKEN)
            return FAIL(error, HEARTH_INVALID, "the constraint allows no token after %zu of output", run->made);
    }
    constraint->accept(constraint->context, *token);
    return HEARTH_OK;
}

static void finish(generation *run, hearth_finish reason) {
    if (!run->done)
        run->finish = reason;
    run->done = true;
}

static bool deliver(generation *run, hearth_piece *piece, const char *bytes, size_t size, bool last) {
    piece->size = text_stream_add(&run->text, bytes, size, last);
    piece->text = buffer_text(&run->text.text);
    return !run->stream || (last && !piece->size) || run->stream(piece, run->context);
}

/* A text that cannot be tokenized only goes unused. */
static void tokenize_hint(const generation *run, const char *text, hearth_tokens *tokens) {
    if (text)
        hearth_tokenize(run->session->model, text, strlen(text), HEARTH_TEXT_PLAIN, tokens, NULL);
}

/* It starts after the first token is out, which therefore waits for none of this. */
static void follow_output(generation *run, hearth_token token) {
    const hearth_session *session = run->session;
    if (run->made == 1) {
        tokenize_hint(run, run->options.prediction, &run->expected.tokens);
        /* On a coarser grid the output would depend on text that is no part of the prompt. */
        if (session->model->measured.grid == 1)
            tokenize_hint(run, run->options.draft_source, &run->searched);
        tokens_append(&run->searched, session->tokens.items, session->tokens.count - 1);
    }
    LIST_PUSH(&run->searched, token);
    drafter_follow(&run->drafts, run->searched.items, run->searched.count);
    prediction_follow(&run->expected, session->model, token);
}

static void emit(generation *run, hearth_token token, const float *logits) {
    const hearth_generate_options *options = &run->options;
    hearth_session *session = run->session;
    const hearth_model *model = session->model;
    hearth_logprob top[HEARTH_MAX_TOP_LOGPROBS];
    hearth_piece piece = {.chosen.token = token, .top = top, .top_count = options->top_logprobs};
    if (options->logprobs || options->top_logprobs)
        piece.chosen.logprob = logprobs_of(logits, model->info.vocab_size, token, top, piece.top_count);
    LIST_PUSH(&session->tokens, token);
    session->metrics.completion_tokens++;
    run->made++;
    unsigned flags = model_token_flags(model, token);
    size_t size = 0;
    const char *bytes = hearth_token_bytes(model, token, &size);
    bool silent = flags & HEARTH_TOKEN_END || (flags & HEARTH_TOKEN_CONTROL && !options->spell_control_tokens);
    bool wanted = deliver(run, &piece, bytes, silent ? 0 : size, false);
    if (run->text.stopped)
        finish(run, HEARTH_FINISH_STOP);
    if (!wanted)
        finish(run, HEARTH_FINISH_CALLER);
    if (flags & HEARTH_TOKEN_END && !options->ignore_end)
        finish(run, HEARTH_FINISH_END);
    if (run->made == options->max_tokens)
        finish(run, HEARTH_FINISH_LENGTH);
    if (session->tokens.count == model->info.context)
        finish(run, HEARTH_FINISH_CONTEXT);
    if (run->most_drafted && !run->done)
        follow_output(run, token);
}

/* Fills `batch` with the last token, which the engine has not seen, and a draft. Returns the draft's length. */
static size_t propose(generation *run, hearth_token *batch) {
    const hearth_session *session = run->session;
    const hearth_tokens *tokens = &session->tokens;
    if (!run->most_drafted || !session->in_step || session->held.count + 1 != tokens->count)
        return 0;
    size_t most = MIN(run->most_drafted, session->model->info.context - tokens->count);
    /* On a coarser grid the batch's shape matters, and max_tokens must not change the tokens before it. */
    if (run->options.max_tokens && session->model->measured.grid == 1)
        most = MIN(most, run->options.max_tokens - run->made - 1);
    batch[0] = tokens->items[tokens->count - 1];
    size_t predicted = prediction_propose(&run->expected, &run->drafts, batch + 1, most);
    return predicted ? predicted
                     : drafter_propose(&run->drafts, run->searched.items, run->searched.count, batch + 1, most);
}

static hearth_status step(generation *run, hearth_error *error) {
    hearth_session *session = run->session;
    size_t width = session->model->info.vocab_size;
    hearth_token batch[MOST_DRAFTED + 1];
    size_t drafted = propose(run, batch);
    TRY(drafted ? state_eval(session, batch, drafted + 1, drafted + 1, error) : session_catch_up(session, error));
    session->metrics.drafted_tokens += drafted;
    session->logits -= drafted * width;
    size_t kept = session->tokens.count;
    hearth_status status = HEARTH_OK;
    for (size_t row = 0;; row++) {
        hearth_token token = HEARTH_NO_TOKEN;
        status = choose(run, session->logits, &token, error);
        if (status == HEARTH_OK)
            emit(run, token, session->logits);
        if (status != HEARTH_OK || run->done || row == drafted || token != batch[row + 1])
            break;
        session->metrics.accepted_tokens++;
        session->logits += width;
        kept++;
    }
    TRY(state_truncate(session, kept, error));
    session->in_step &= session->held.count == kept;
    session_extend_exact(session);
    return status;
}

/* Off a grid of 1, drafts leave state that a replay would not rebuild, so the engine must be able to save it. */
static size_t most_drafted(const hearth_model *model, const hearth_generate_options *options) {
    const measured *found = &model->measured;
    if (options->no_speculation || options->max_tokens == 1 || !found->rewinds || (found->grid > 1 && !found->saves))
        return 0;
    return MIN(MOST_DRAFTED, MIN(model->info.max_rows, found->chunk) - 1);
}

static hearth_status start(generation *run, const hearth_generate_options *options, hearth_error *error) {
    hearth_session *session = run->session;
    const hearth_model *model = session->model;
    TRY(state_alive(session, error));
    TRY(options_copy(&run->options, sizeof run->options, options, error));
    if (run->options.top_logprobs > MIN(HEARTH_MAX_TOP_LOGPROBS, model->info.vocab_size))
        return FAIL(error, HEARTH_INVALID, "top_logprobs must be at most %d", HEARTH_MAX_TOP_LOGPROBS);
    run->text = (text_stream){.stops = run->options.stops, .stop_count = run->options.stop_count};
    TRY(text_stream_check(&run->text, error));
    TRY(sampler_init(&run->chooser, &run->options.sampling, model->info.vocab_size, error));
    run->most_drafted = most_drafted(model, &run->options);
    run->drafts.free_rows = model->measured.free_rows;
    if (session->tokens.count >= model->info.context)
        finish(run, HEARTH_FINISH_CONTEXT);
    return HEARTH_OK;
}

hearth_status hearth_session_generate(hearth_session *session, const hearth_generate_options *options,
                                      hearth_stream_fn stream, void *context, hearth_ending *ending,
                                      hearth_error *error) {
    generation run = {.session = session, .stream = stream, .context = context};
    TRY(start(&run, options, error));
    hearth_status status = run.done ? HEARTH_OK : session_catch_up(session, error);
    double began = clock_ms();
    while (status == HEARTH_OK && !run.done)
        status = step(&run, error);
    if (status == HEARTH_OK && run.finish != HEARTH_FINISH_STOP && run.finish != HEARTH_FINISH_CALLER)
        deliver(&run, &(hearth_piece){.chosen.token = HEARTH_NO_TOKEN}, "", 0, true);
    session->metrics.decode_ms += clock_ms() - began;
    if (ending)
        *ending = (hearth_ending){run.text.stopped ? HEARTH_FINISH_STOP : run.finish, run.text.stop_index};
    drafter_free(&run.drafts);
    hearth_tokens_free(&run.searched);
    hearth_tokens_free(&run.expected.tokens);
    text_stream_free(&run.text);
    sampler_free(&run.chooser);
    return status;
}

hearth_status hearth_session_next(hearth_session *session, const hearth_sampling *sampling, hearth_token *token,
                                  hearth_error *error) {
    size_t count = session->tokens.count;
    hearth_generate_options options = {
        .size = sizeof options, .sampling = sampling ? *sampling : (hearth_sampling){0}, .max_tokens = 1};
    TRY(hearth_session_generate(session, &options, NULL, NULL, NULL, error));
    if (session->tokens.count == count)
        return FAIL_COUNTS(error, HEARTH_CONTEXT_EXCEEDED, count + 1, count, "the context of %zu tokens is full",
                           count);
    *token = session->tokens.items[count];
    return HEARTH_OK;
}
