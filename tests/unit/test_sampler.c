#include "session/sampler.h"
#include "support/unit.h"

#include <math.h>

enum { WORDS = 37, DRAWS = 4000 };

/* Tokens 20, 3, 36 and 9 have probabilities 0.5, 0.3, 0.15 and 0.05. */
static const hearth_token likely[] = {20, 3, 36, 9};
static float logits[WORDS];

static int make_logits(void **unused) {
    (void)unused;
    static const float chances[] = {0.5F, 0.3F, 0.15F, 0.05F};
    for (size_t i = 0; i < WORDS; i++)
        logits[i] = i == 0 ? NAN : -INFINITY;
    for (size_t i = 0; i < COUNT_OF(likely); i++)
        logits[likely[i]] = 10 + logf(chances[i]);
    return 0;
}

static hearth_token pick(hearth_sampling settings, sampled_history history, const uint32_t *allowed) {
    sampler chooser;
    assert_ok(sampler_init(&chooser, &settings, WORDS, &test_error));
    hearth_token token = sampler_pick(&chooser, logits, &history, allowed);
    sampler_free(&chooser);
    return token;
}

static void expect_shares(hearth_sampling settings, const double *shares) {
    size_t counts[WORDS] = {0};
    for (settings.seed = 0; settings.seed < DRAWS; settings.seed++)
        counts[(size_t)pick(settings, (sampled_history){0}, NULL) % WORDS]++;
    for (size_t i = 0; i < COUNT_OF(likely); i++)
        assert_double_equal((double)counts[likely[i]] / DRAWS, shares[i], shares[i] > 0 ? 0.025 : 0);
}

static void each_setting_gives_its_distribution(void **unused) {
    (void)unused;
    expect_shares((hearth_sampling){0}, (double[]){1, 0, 0, 0});
    expect_shares((hearth_sampling){.temperature = 1}, (double[]){0.5, 0.3, 0.15, 0.05});
    expect_shares((hearth_sampling){.temperature = 0.5F}, (double[]){0.685, 0.247, 0.062, 0.007});
    expect_shares((hearth_sampling){.temperature = 1, .top_k = 1}, (double[]){1, 0, 0, 0});
    expect_shares((hearth_sampling){.temperature = 1, .top_k = 2}, (double[]){0.625, 0.375, 0, 0});
    expect_shares((hearth_sampling){.temperature = 1, .top_p = 0.9F}, (double[]){0.526, 0.316, 0.158, 0});
    expect_shares((hearth_sampling){.temperature = 1, .min_p = 0.5F}, (double[]){0.625, 0.375, 0, 0});
    expect_shares((hearth_sampling){.temperature = 1, .top_k = 3, .top_p = 0.5F}, (double[]){1, 0, 0, 0});
}

static void penalties_biases_and_masks_move_the_choice(void **unused) {
    (void)unused;
    hearth_token tokens[] = {20, 20, 3};
    sampled_history as_prompt = {tokens, 2, 2};
    sampled_history as_output = {tokens, 2, 0};
    assert_int_equal(pick((hearth_sampling){.repeat_penalty = 1.1F}, as_prompt, NULL), 3);
    assert_int_equal(
        pick((hearth_sampling){.repeat_penalty = 2, .repeat_window = 1}, (sampled_history){tokens, 3, 3}, NULL), 20);
    assert_int_equal(pick((hearth_sampling){.presence_penalty = 2}, as_prompt, NULL), 20);
    assert_int_equal(pick((hearth_sampling){.presence_penalty = 0.3F}, as_output, NULL), 20);
    assert_int_equal(pick((hearth_sampling){.frequency_penalty = 0.3F}, as_output, NULL), 3);
    assert_int_equal(pick((hearth_sampling){.biases = &(hearth_logit_bias){9, 5}, .bias_count = 1}, as_prompt, NULL),
                     9);
    assert_int_equal(pick((hearth_sampling){.temperature = 1}, as_prompt, (uint32_t[]){0, 1U << 4}), 36);
    assert_int_equal(pick((hearth_sampling){0}, as_prompt, (uint32_t[]){3, 0}), HEARTH_NO_TOKEN);
}

static void settings_out_of_range_are_named(void **unused) {
    (void)unused;
    sampler chooser;
    assert_fails(sampler_init(&chooser, &(hearth_sampling){.temperature = NAN}, WORDS, &test_error), HEARTH_INVALID,
                 "temperature");
    assert_fails(sampler_init(&chooser, &(hearth_sampling){.top_p = 2}, WORDS, &test_error), HEARTH_INVALID, "top_p");
    hearth_sampling biased = {.biases = &(hearth_logit_bias){WORDS, 1}, .bias_count = 1};
    assert_fails(sampler_init(&chooser, &biased, WORDS, &test_error), HEARTH_INVALID, "vocabulary");
}

static void log_probabilities_are_the_models_own(void **unused) {
    (void)unused;
    hearth_logprob top[3];
    assert_float_equal(logprobs_of(logits, WORDS, 9, top, 3), logf(0.05F), 1e-5);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(top[i].token, likely[i]);
    assert_float_equal(top[1].logprob, logf(0.3F), 1e-5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_setting_gives_its_distribution),
        cmocka_unit_test(penalties_biases_and_masks_move_the_choice),
        cmocka_unit_test(settings_out_of_range_are_named),
        cmocka_unit_test(log_probabilities_are_the_models_own),
    };
    return cmocka_run_group_tests(tests, make_logits, NULL);
}
