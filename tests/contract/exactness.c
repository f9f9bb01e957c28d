/* Warm against cold, over seeded sequences of operations. */
#include "contract.h"
#include "session/private.h"

enum { LONGEST = 330, GREEDY_TOKENS = 64 };

/* How a cold session gets to where the warm one is: a prompt, then calls to generate. */
typedef struct history {
    hearth_session *warm;
    uint64_t seed;
    size_t prompt_length;
    LIST(size_t) generated;
} history;

static size_t length_of(const hearth_session *session) {
    size_t count = 0;
    hearth_session_tokens(session, &count);
    return count;
}

static void became_prompt(history *run) {
    run->prompt_length = length_of(run->warm);
    run->generated.count = 0;
}

static void append(history *run) {
    hearth_tokens more = {0};
    size_t count = 1 + random_below(&run->seed, 90);
    sample_tokens(tested.model, ++run->seed, count, &more);
    assert_ok(hearth_session_append(run->warm, more.items, more.count, &test_error));
    hearth_tokens_free(&more);
    became_prompt(run);
}

static void generate(history *run) {
    size_t count = 1 + random_below(&run->seed, 12);
    generate_greedy(run->warm, count);
    LIST_PUSH(&run->generated, count);
}

static void rewind_some(history *run) {
    size_t length = length_of(run->warm);
    assert_ok(hearth_session_rewind(run->warm, length - random_below(&run->seed, MIN(length, 100)), &test_error));
    became_prompt(run);
}

static void branch(history *run) {
    hearth_session *copy = NULL;
    assert_ok(hearth_session_branch(run->warm, &copy, &test_error));
    generate_greedy(run->warm, 2);
    hearth_session_close(run->warm);
    run->warm = copy;
}

static void save_and_restore(history *run) {
    assert_ok(hearth_session_save(run->warm, "snapshot", &test_error));
    hearth_tokens other = {0};
    sample_tokens(tested.model, ++run->seed, 20, &other);
    give_prompt(run->warm, &other, other.count);
    hearth_tokens_free(&other);
    assert_ok(hearth_session_restore(run->warm, "snapshot", &test_error));
}

static void resume_in_another_session(history *run) {
    hearth_tokens tokens = {0};
    size_t count = 0;
    const hearth_token *held = hearth_session_tokens(run->warm, &count);
    tokens_append(&tokens, held, count);
    hearth_session_close(run->warm);
    if (random_below(&run->seed, 2))
        model_flush(tested.model);
    run->warm = open_session(tested.model);
    give_prompt(run->warm, &tokens, count);
    hearth_tokens_free(&tokens);
    became_prompt(run);
}

static bool equals_cold(const history *run) {
    size_t count = 0;
    hearth_prompt prompt = {.size = sizeof prompt, .token_count = run->prompt_length, .no_cache = true};
    prompt.tokens = hearth_session_tokens(run->warm, &count);
    assert_ok(hearth_session_prompt(tested.cold, &prompt, &test_error));
    assert_int_equal(hearth_session_metrics(tested.cold)->cached_tokens, 0);
    for (size_t i = 0; i < run->generated.count; i++)
        generate_greedy(tested.cold, run->generated.items[i]);
    return same_tokens(run->warm, tested.cold) && same_logits(run->warm, tested.cold);
}

/* Returns the first step after which warm and cold differ, or 0. */
static size_t first_difference(void) {
    static void (*const operations[])(history *) = {append, generate,         append,   rewind_some,
                                                    branch, save_and_restore, generate, resume_in_another_session};
    size_t order[] = {0, 1, 2, 3, 4, 5, 6, 7};
    history run = {.warm = open_session(tested.model), .seed = tested.seed};
    size_t differs = 0;
    append(&run);
    append(&run);
    for (size_t step = 0; step < tested.steps && !differs; step++) {
        /* A shuffle, so that each round has every operation. */
        size_t at = step % COUNT_OF(order);
        size_t other = at + random_below(&run.seed, COUNT_OF(order) - at);
        size_t chosen = order[other];
        order[other] = order[at];
        order[at] = chosen;
        while (length_of(run.warm) > LONGEST)
            rewind_some(&run);
        operations[chosen](&run);
        differs = equals_cold(&run) ? 0 : step + 1;
    }
    if (!differs) {
        append(&run);
        generate_greedy(run.warm, GREEDY_TOKENS);
        LIST_PUSH(&run.generated, GREEDY_TOKENS);
        differs = equals_cold(&run) ? 0 : tested.steps + 1;
    }
    hearth_session_close(run.warm);
    free(run.generated.items);
    return differs;
}

void warm_equals_cold_over_random_operations(void **unused) {
    (void)unused;
    assert_int_equal(first_difference(), 0);
}

/* Shows that the test above can fail, and that a grid is there only where it is needed. */
void answers_change_without_the_grid(void **unused) {
    (void)unused;
    measured *found = &tested.model->measured;
    /* An engine that rules out a grid of 1 may only be cautious, unless its options were chosen to need one. */
    if (found->grid == 1 || !(tested.model->info.may_ignore_shape || tested.options.engine_options))
        skip();
    measured kept = *found;
    found->grid = 1;
    found->chunk = tested.model->info.batch_size;
    store *cache = tested.model->store;
    tested.model->store = NULL;
    size_t differs = first_difference();
    tested.model->store = cache;
    *found = kept;
    session_forget(tested.cold);
    assert_int_not_equal(differs, 0);
}
