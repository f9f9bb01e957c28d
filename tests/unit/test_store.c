/* The store, through sessions on a real engine. */
#include "base/file.h"
#include "base/path.h"
#include "session/model.h"
#include "session/session.h"
#include "support/sessions.h"

#include <stdio.h>
#include <string.h>

static hearth_model *model;
static hearth_session *session, *cold;
static hearth_tokens prompts[4];

static void close_all(void) {
    hearth_session_close(cold);
    hearth_session_close(session);
    hearth_model_close(model);
    model = NULL;
}

static void restart(const char *path, hearth_model_options options) {
    if (model)
        close_all();
    model = open_model(path, options);
    session = open_session(model);
    cold = open_session(model);
}

static void start_empty(const char *path, hearth_model_options options) {
    clear_stored_state();
    restart(path, options);
    for (size_t i = 0; i < COUNT_OF(prompts); i++) {
        prompts[i].count = 0;
        LIST_PUSH(&prompts[i], (hearth_token)(500 + i));
        sample_tokens(model, i, 999, &prompts[i]);
    }
}

static int finish(void **unused) {
    (void)unused;
    close_all();
    for (size_t i = 0; i < COUNT_OF(prompts); i++)
        hearth_tokens_free(&prompts[i]);
    return 0;
}

static void use(hearth_prompt prompt) {
    assert_ok(hearth_session_prompt(session, &prompt, &test_error));
    hearth_session_store(session, NULL);
    model_flush(model);
}

static size_t stored(size_t which, size_t count) {
    return session_peek(session, prompts[which].items, count + 1).stored;
}

static uint64_t figure(const char *key) {
    json_t *figures = model_store_json(model);
    int64_t value = json_integer_at(figures, key, -1);
    json_decref(figures);
    return (uint64_t)value;
}

static uint64_t bytes_of(size_t tokens) { return tokens * hearth_model_profile(model)->kv_bytes_per_token; }

static uint64_t span_files(string_list *paths) {
    char *folder = home_path(HOME_CACHE, "state/spans");
    string_list names = {0};
    uint64_t bytes = 0;
    assert_ok(folder_list(folder, &names, &test_error));
    for (size_t i = 0; i < names.count; i++) {
        char *path = path_join(folder, names.items[i]);
        bytes += file_stat(path).size;
        assert_int_equal(file_stat(path).mode, FILE_PRIVATE);
        if (paths)
            LIST_PUSH(paths, xstrdup(path));
        free(path);
    }
    string_list_free(&names);
    free(folder);
    return bytes;
}

static void block_the_disk(void) {
    clear_stored_state();
    char *path = home_path(HOME_CACHE, "state");
    assert_ok(file_replace(path, "", 0, FILE_PRIVATE, &test_error));
    free(path);
}

static void a_turn_writes_only_its_new_tokens(void **unused) {
    (void)unused;
    start_empty(TEST_MODEL("tiny"), (hearth_model_options){0});
    use(prompt_of(&prompts[0], 768));
    uint64_t before = figure("written_bytes");
    use(prompt_of(&prompts[0], 832));
    assert_uint_in_range(figure("written_bytes") - before, bytes_of(64), bytes_of(70));

    /* A prompt that parts from the middle of a span shares its front. */
    before = figure("written_bytes");
    memcpy(prompts[1].items, prompts[0].items, 640 * sizeof(hearth_token));
    use(prompt_of(&prompts[1], 704));
    assert_uint_in_range(figure("written_bytes") - before, bytes_of(56), bytes_of(70));

    restart(TEST_MODEL("tiny"), (hearth_model_options){0});
    assert_int_equal(give_prompt(session, &prompts[1], 720)->restored_tokens, 704);
    assert_equals_cold(session, cold);
    assert_int_equal(give_prompt(session, &prompts[0], 840)->cached_tokens, 832);
    assert_equals_cold(session, cold);
}

static void budgets_hold_and_logs_go_first(void **unused) {
    (void)unused;
    start_empty(TEST_MODEL("tiny"), (hearth_model_options){0});
    hearth_model_options small = {.cache_disk_bytes = bytes_of(860), .cache_memory_bytes = bytes_of(600)};
    restart(TEST_MODEL("tiny"), small);
    static const hearth_meaning meanings[] = {HEARTH_MEANING_INSTRUCTIONS, HEARTH_MEANING_DIFF, HEARTH_MEANING_LOG,
                                              HEARTH_MEANING_PINNED};
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        hearth_prompt prompt = prompt_of(&prompts[i], 256);
        prompt.marks = &(hearth_mark){256, meanings[i]};
        prompt.mark_count = 1;
        use(prompt);
        assert_uint_in_range(span_files(NULL), 1, small.cache_disk_bytes);
    }
    assert_int_equal(stored(0, 256), 256);
    assert_int_equal(stored(1, 256), 256);
    assert_uint_in_range(stored(2, 256), 0, 255);
    assert_int_equal(stored(3, 256), 256);

    /* More than both budgets: it pushes out only what means less. */
    use(prompt_of(&prompts[2], 1000));
    assert_equals_cold(session, cold);
    assert_uint_in_range(span_files(NULL), 1, small.cache_disk_bytes);
    assert_uint_in_range(figure("memory_bytes"), 1, small.cache_memory_bytes);
    restart(TEST_MODEL("tiny"), small);
    assert_int_equal(stored(0, 256), 256);
    assert_int_equal(stored(1, 256), 0);
    assert_int_equal(stored(3, 256), 256);
}

static void any_damage_is_a_miss(void **unused) {
    (void)unused;
    start_empty(TEST_MODEL("tiny"), (hearth_model_options){0});
    for (uint64_t round = 0; round < 24; round++) {
        uint64_t seed = round;
        use(prompt_of(&prompts[0], 64));
        use(prompt_of(&prompts[0], 128));
        string_list paths = {0};
        buffer bytes = {0};
        span_files(&paths);
        const char *victim = paths.items[random_below(&seed, paths.count)];
        assert_ok(file_read(victim, GIB, &bytes, &test_error));
        size_t at = random_below(&seed, round % 2 ? 100 : bytes.size);
        bytes.data[at] ^= 1;
        assert_ok(round % 8 == 7 ? file_remove(victim, &test_error)
                                 : file_replace_parts(victim, &(file_part){bytes.data, round % 3 ? bytes.size : at}, 1,
                                                      FILE_PRIVATE, false, &test_error));
        session_forget(session);
        const hearth_metrics *metrics = give_prompt(session, &prompts[0], 129);
        assert_uint_in_range(metrics->cached_tokens, 0, 127);
        assert_non_null(strstr(metrics->miss_reason, "dropped"));
        assert_equals_cold(session, cold);
        session_forget(session);
        buffer_free(&bytes);
        string_list_free(&paths);
    }
}

static void a_cache_that_is_removed_or_unwritable_only_costs_time(void **unused) {
    (void)unused;
    start_empty(TEST_MODEL("tiny"), (hearth_model_options){0});
    use(prompt_of(&prompts[0], 128));
    clear_stored_state();
    use(prompt_of(&prompts[1], 128));
    use(prompt_of(&prompts[2], 128));
    session_forget(session);
    assert_int_equal(give_prompt(session, &prompts[2], 130)->restored_tokens, 128);

    close_all();
    block_the_disk();
    restart(TEST_MODEL("tiny"), (hearth_model_options){0});
    use(prompt_of(&prompts[0], 128));
    use(prompt_of(&prompts[1], 128));
    assert_int_equal(give_prompt(session, &prompts[0], 130)->restored_tokens, 128);
    assert_equals_cold(session, cold);
}

static void forgetting_an_owner_keeps_what_others_share(void **unused) {
    (void)unused;
    start_empty(TEST_MODEL("tiny"), (hearth_model_options){0});
    /* Both go on alike for a few tokens past the pins, as two questions do. */
    memcpy(prompts[1].items, prompts[0].items, 136 * sizeof(hearth_token));
    for (size_t i = 0; i < 2; i++) {
        hearth_prompt prompt = prompt_of(&prompts[i], 256);
        prompt.marks = &(hearth_mark){128, HEARTH_MEANING_PINNED};
        prompt.mark_count = 1;
        prompt.owner = i ? "kept" : "removed";
        use(prompt);
    }
    assert_ok(hearth_cache_forget("removed", &test_error));
    assert_uint_in_range(stored(0, 256), 128, 144);
    assert_int_equal(stored(1, 256), 256);
    assert_ok(hearth_cache_forget("kept", &test_error));
    assert_int_equal(span_files(NULL), 0);
}

static void resumes_from_a_checkpoint(const char *path) {
    start_empty(path, (hearth_model_options){0});
    hearth_prompt prompt = prompt_of(&prompts[0], 900);
    prompt.marks = (hearth_mark[]){{700, HEARTH_MEANING_INSTRUCTIONS}, {895, HEARTH_MEANING_TURN}};
    prompt.mark_count = 2;
    use(prompt);
    for (int round = 0; round < 2; round++) {
        prompts[0].items[705 + round]++;
        use(prompt);
        assert_uint_in_range(hearth_session_metrics(session)->cached_tokens, 700 - hearth_model_profile(model)->grid,
                             706);
        assert_equals_cold(session, cold);
        restart(path, (hearth_model_options){0});
    }
    close_all();
}

static void a_changed_last_message_costs_only_the_tail(void **unused) {
    (void)unused;
    resumes_from_a_checkpoint(TEST_MODEL("sliding"));
    resumes_from_a_checkpoint(TEST_MODEL("recurrent"));
    resumes_from_a_checkpoint(TEST_MODEL("hybrid"));
    restart(TEST_MODEL("hybrid"), (hearth_model_options){.no_cache = true});
    assert_int_equal(give_prompt(session, &prompts[0], 200)->cached_tokens, 0);
    generate_greedy(session, 4);
    assert_uint_in_range(give_prompt(session, &prompts[0], 220)->cached_tokens, 128, 200);
}

static void another_model_or_kv_type_is_a_miss_with_a_reason(void **unused) {
    (void)unused;
    start_empty(TEST_MODEL("tiny"), (hearth_model_options){0});
    use(prompt_of(&prompts[0], 128));
    restart(TEST_MODEL("tiny_b"), (hearth_model_options){0});
    assert_string_equal(give_prompt(session, &prompts[0], 128)->miss_reason,
                        "the stored state for this prompt differs in: model");
    session_forget(session);
    restart(TEST_MODEL("tiny"), (hearth_model_options){.kv_type = "q8_0"});
    assert_non_null(strstr(give_prompt(session, &prompts[0], 128)->miss_reason, "kv_type"));
    assert_int_equal(hearth_session_metrics(session)->cached_tokens, 0);
}

static void store_all(hearth_session *from) {
    hearth_session_store(from, NULL);
    model_flush(model);
}

static void a_no_cache_prompt_never_reaches_the_store(void **unused) {
    (void)unused;
    start_empty(TEST_MODEL("tiny"), (hearth_model_options){0});
    use(prompt_of(&prompts[1], 128));
    hearth_prompt secret = prompt_of(&prompts[0], 128);
    secret.no_cache = true;

    use(secret);
    assert_ok(hearth_session_append(session, prompts[0].items + 128, 10, &test_error));
    assert_int_equal(hearth_session_metrics(session)->cached_tokens, 128);
    store_all(session);
    assert_int_equal(stored(0, 128), 0);

    assert_ok(hearth_session_save(session, "snapshot", &test_error));
    assert_ok(hearth_session_restore(cold, "snapshot", &test_error));
    store_all(cold);
    assert_int_equal(stored(0, 128), 0);

    /* The next prompt is cancelled while its own state is being read. */
    hearth_prompt next = prompt_of(&prompts[1], 130);
    hearth_session_cancel(session);
    assert_int_equal(hearth_session_prompt(session, &next, NULL), HEARTH_CANCELLED);
    store_all(session);
    assert_int_equal(stored(0, 128), 0);
}

static void forgetting_reaches_state_that_is_not_written_yet(void **unused) {
    (void)unused;
    start_empty(TEST_MODEL("tiny"), (hearth_model_options){0});
    hearth_prompt prompt = prompt_of(&prompts[0], 128);
    prompt.owner = "removed";
    assert_ok(hearth_session_prompt(session, &prompt, &test_error));
    assert_ok(hearth_session_save(session, "snapshot", &test_error));
    assert_ok(hearth_session_restore(cold, "snapshot", &test_error));
    assert_ok(hearth_session_store(cold, &test_error));
    assert_ok(hearth_cache_forget("removed", &test_error));
    model_flush(model);
    assert_int_equal(stored(0, 128), 0);

    restart(TEST_MODEL("tiny"), (hearth_model_options){.cache_disk_bytes = 1});
    prompt.tokens = prompts[1].items;
    use(prompt);
    assert_int_equal(stored(1, 128), 128);
    assert_ok(hearth_cache_forget("removed", &test_error));
    assert_int_equal(stored(1, 128), 0);
}

static void writing_resumes_when_the_disk_is_back(void **unused) {
    (void)unused;
    start_empty(TEST_MODEL("tiny"), (hearth_model_options){0});
    block_the_disk();
    use(prompt_of(&prompts[0], 128));
    clear_stored_state();
    use(prompt_of(&prompts[0], 192));
    restart(TEST_MODEL("tiny"), (hearth_model_options){0});
    assert_int_equal(stored(0, 192), 192);
}

static void memory_keeps_the_front_of_what_it_cannot_hold(void **unused) {
    (void)unused;
    start_empty(TEST_MODEL("tiny"), (hearth_model_options){0});
    restart(TEST_MODEL("tiny"), (hearth_model_options){.cache_memory_bytes = bytes_of(256)});
    block_the_disk();
    use(prompt_of(&prompts[0], 512));
    assert_uint_in_range(stored(0, 512), 128, 256);
}

static void a_damaged_index_is_made_anew(void **unused) {
    (void)unused;
    enum { PAGE = 4096 };
    start_empty(TEST_MODEL("tiny"), (hearth_model_options){0});
    use(prompt_of(&prompts[0], 64));
    close_all();
    char *path = home_path(HOME_CACHE, "state/index.db");
    buffer bytes = {0};
    assert_ok(file_read(path, GIB, &bytes, &test_error));
    memset(bytes.data + PAGE, 0xA5, bytes.size - PAGE);
    assert_ok(file_replace(path, bytes.data, bytes.size, FILE_PRIVATE, &test_error));
    buffer_free(&bytes);
    free(path);
    restart(TEST_MODEL("tiny"), (hearth_model_options){0});
    use(prompt_of(&prompts[0], 128));
    restart(TEST_MODEL("tiny"), (hearth_model_options){0});
    assert_int_equal(stored(0, 128), 128);
}

static void a_prompt_that_ends_on_the_grid_gets_its_checkpoint(void **unused) {
    (void)unused;
    start_empty(TEST_MODEL("hybrid"), (hearth_model_options){0});
    give_prompt(session, &prompts[0], 128);
    generate_greedy(session, 3);
    assert_int_equal(give_prompt(session, &prompts[0], 140)->cached_tokens, 128);
    assert_equals_cold(session, cold);
}

static void a_model_that_is_written_over_stores_nothing(void **unused) {
    (void)unused;
    buffer bytes = {0};
    assert_ok(file_read(TEST_MODEL("tiny"), GIB, &bytes, &test_error));
    assert_ok(file_replace("copy.gguf", bytes.data, bytes.size, FILE_PRIVATE, &test_error));
    buffer_free(&bytes);
    start_empty("copy.gguf", (hearth_model_options){0});
    FILE *file = fopen("copy.gguf", "ab");
    assert_non_null(file);
    fputc(0, file);
    fclose(file);
    give_prompt(session, &prompts[0], 128);
    assert_fails(hearth_session_store(session, &test_error), HEARTH_MISMATCH, "copy.gguf");
    assert_int_equal(stored(0, 128), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_turn_writes_only_its_new_tokens, finish),
        cmocka_unit_test_teardown(budgets_hold_and_logs_go_first, finish),
        cmocka_unit_test_teardown(any_damage_is_a_miss, finish),
        cmocka_unit_test_teardown(a_cache_that_is_removed_or_unwritable_only_costs_time, finish),
        cmocka_unit_test_teardown(forgetting_an_owner_keeps_what_others_share, finish),
        cmocka_unit_test_teardown(a_changed_last_message_costs_only_the_tail, finish),
        cmocka_unit_test_teardown(another_model_or_kv_type_is_a_miss_with_a_reason, finish),
        cmocka_unit_test_teardown(a_no_cache_prompt_never_reaches_the_store, finish),
        cmocka_unit_test_teardown(forgetting_reaches_state_that_is_not_written_yet, finish),
        cmocka_unit_test_teardown(writing_resumes_when_the_disk_is_back, finish),
        cmocka_unit_test_teardown(memory_keeps_the_front_of_what_it_cannot_hold, finish),
        cmocka_unit_test_teardown(a_damaged_index_is_made_anew, finish),
        cmocka_unit_test_teardown(a_prompt_that_ends_on_the_grid_gets_its_checkpoint, finish),
        cmocka_unit_test_teardown(a_model_that_is_written_over_stores_nothing, finish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
