/* changes to the description, tokens, bytes to cut: a snapshot with a right checksum leaves a session that works. */
#include "fuzz.h"

#include "store/state_file.h"

static void save_once(hearth_session *session) {
    static const hearth_token tokens[20] = {30, 31, 32, 33};
    hearth_prompt prompt = {.size = sizeof prompt, .tokens = tokens, .token_count = COUNT_OF(tokens)};
    if (file_stat("saved").kind == FILE_ABSENT)
        REQUIRE(SUCCEEDS(hearth_session_prompt(session, &prompt, &fuzz_error)) &&
                SUCCEEDS(hearth_session_save(session, "saved", &fuzz_error)));
}

static void write_changed(const part *parts) {
    state_file file;
    REQUIRE(SUCCEEDS(state_file_open("saved", &file, &fuzz_error)));
    json_t *description = json_loadb(file.parts[0].data, file.parts[0].size, 0, NULL), *changes = part_json(parts[0]);
    json_object_update_recursive(description, changes);
    buffer text = {0};
    json_append_to(&text, description, JSON_COMPACT);
    file.parts[0] = (file_part){text.data, text.size};
    if (parts[1].size)
        file.parts[1] = (file_part){parts[1].text, parts[1].size};
    for (size_t i = 0; i < STATE_FILE_MAX_PARTS; i++)
        file.parts[i].size -= MIN(file.parts[i].size, part_choice(parts[2], i, 256));
    REQUIRE(SUCCEEDS(state_file_write("changed", &file, false, &fuzz_error)));
    state_file_close(&file);
    buffer_free(&text);
    json_decref(changes);
    json_decref(description);
}

static void run(const part *parts) {
    hearth_session *session = session_chosen_by((part){0});
    save_once(session);
    write_changed(parts);
    size_t count = 0;
    hearth_ending ending;
    hearth_generate_options two = {.size = sizeof two, .max_tokens = 2};
    if (SUCCEEDS(hearth_session_restore(session, "changed", &fuzz_error)) && hearth_session_tokens(session, &count) &&
        count)
        REQUIRE(SUCCEEDS(hearth_session_generate(session, &two, NULL, NULL, &ending, &fuzz_error)));
    REQUIRE(!hearth_session_is_dead(session));
}

const fuzz_target target_snapshot = {"snapshot", run};
