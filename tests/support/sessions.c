#include "support/sessions.h"

#include "base/file.h"
#include "base/path.h"

#include <string.h>

hearth_model *open_model(const char *path, hearth_model_options options) {
    hearth_model *model = NULL;
    options.size = sizeof options;
    options.threads = options.threads ? options.threads : 1;
    options.context = options.context ? options.context : 1024;
    assert_ok(hearth_model_open(path, &options, &model, &test_error));
    return model;
}

hearth_session *open_session(hearth_model *model) {
    hearth_session *session = NULL;
    assert_ok(hearth_session_open(model, &session, &test_error));
    return session;
}

void sample_tokens(hearth_model *model, uint64_t seed, size_t count, hearth_tokens *tokens) {
    static const char *const names[] = {"width", "height", "offset", "limit", "count", "total", "index", "weight"};
    for (size_t end = tokens->count + count; tokens->count < end; tokens->count = MIN(tokens->count, end)) {
        const char *name = names[random_below(&seed, COUNT_OF(names))];
        char *line = xformat("%s_%zu = read_setting(config, \"%s\", default=%zu)\n", name, random_below(&seed, 100),
                             name, random_below(&seed, 1000));
        assert_ok(hearth_tokenize(model, line, strlen(line), HEARTH_TEXT_PLAIN, tokens, &test_error));
        free(line);
    }
}

hearth_prompt prompt_of(const hearth_tokens *tokens, size_t count) {
    return (hearth_prompt){.size = sizeof(hearth_prompt), .tokens = tokens->items, .token_count = count};
}

const hearth_metrics *give_prompt(hearth_session *session, const hearth_tokens *tokens, size_t count) {
    hearth_prompt prompt = prompt_of(tokens, count);
    assert_ok(hearth_session_prompt(session, &prompt, &test_error));
    const hearth_metrics *metrics = hearth_session_metrics(session);
    assert_int_equal(metrics->cached_tokens + metrics->evaluated_tokens, count);
    return metrics;
}

void generate_greedy(hearth_session *session, size_t count) {
    hearth_generate_options options = {.size = sizeof options, .max_tokens = count, .ignore_end = true};
    hearth_ending ending;
    assert_ok(hearth_session_generate(session, &options, NULL, NULL, &ending, &test_error));
    assert_int_equal(ending.finish, HEARTH_FINISH_LENGTH);
}

bool same_logits(hearth_session *a, hearth_session *b) {
    const float *first = NULL;
    const float *second = NULL;
    assert_ok(hearth_session_logits(a, &first, &test_error));
    assert_ok(hearth_session_logits(b, &second, &test_error));
    size_t size = hearth_model_profile(hearth_session_model(a))->vocab_size * sizeof *first;
    return first && second && memcmp((const void *)first, (const void *)second, size) == 0;
}

bool same_tokens(const hearth_session *a, const hearth_session *b) {
    size_t count = 0;
    size_t other_count = 0;
    const hearth_token *first = hearth_session_tokens(a, &count);
    const hearth_token *second = hearth_session_tokens(b, &other_count);
    return count == other_count && tokens_shared(first, second, count) == count;
}

void assert_equals_cold(hearth_session *warm, hearth_session *cold) {
    hearth_prompt prompt = {.size = sizeof prompt, .no_cache = true};
    prompt.tokens = hearth_session_tokens(warm, &prompt.token_count);
    assert_ok(hearth_session_prompt(cold, &prompt, &test_error));
    assert_int_equal(hearth_session_metrics(cold)->evaluated_tokens, prompt.token_count);
    assert_true(same_logits(warm, cold));
}

void clear_stored_state(void) {
    char *path = home_path(HOME_CACHE, "state");
    assert_ok(file_remove(path, &test_error));
    free(path);
}
