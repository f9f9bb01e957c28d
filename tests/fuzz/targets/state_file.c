/* bits to flip, two parts, bytes to cut, bytes to add: only the very file that was written is taken. */
#include "fuzz.h"

#include "store/state_file.h"

static void run(const part *parts) {
    state_file file = {.parts = {{parts[1].text, parts[1].size}, {parts[2].text, parts[2].size}}};
    buffer written = {0}, damaged = {0};
    REQUIRE(SUCCEEDS(state_file_write("state", &file, false, &fuzz_error)));
    REQUIRE(SUCCEEDS(file_read("state", GIB, &written, &fuzz_error)));
    buffer_append(&damaged, written.data, written.size - part_choice(parts[3], 0, 80));
    buffer_append(&damaged, parts[4].text, parts[4].size);
    for (size_t i = 0; i < MIN(parts[0].size, damaged.size); i++)
        damaged.data[i] ^= parts[0].text[i];
    part_write((part){damaged.data, damaged.size}, "state");
    bool is_whole = damaged.size == written.size && memcmp(damaged.data, written.data, written.size) == 0;
    REQUIRE(SUCCEEDS(state_file_open("state", &file, &fuzz_error)) == is_whole);
    state_file_close(&file);
    buffer_free(&damaged);
    buffer_free(&written);
}

const fuzz_target target_state_file = {"state_file", run};
