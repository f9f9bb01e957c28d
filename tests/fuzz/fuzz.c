#include "fuzz.h"

#include "base/path.h"

#include <stdio.h>

extern const fuzz_target *const fuzz_targets[];
hearth_error fuzz_error;

size_t parts_split(const uint8_t *data, size_t size, part parts[MOST_PARTS]) {
    const char *at = size ? (const char *)data : "", *end = at + size;
    size_t count = 1;
    for (size_t i = 0; i < MOST_PARTS; i++) {
        const char *stop =
            i + 1 < MOST_PARTS ? text_find(at, (size_t)(end - at), PART_BREAK, strlen(PART_BREAK)) : NULL;
        parts[i].size = (size_t)((stop ? stop : end) - at);
        parts[i].text = xmemdup(at, parts[i].size);
        at = stop ? stop + strlen(PART_BREAK) : end;
        count += stop != NULL;
    }
    return count;
}

void parts_free(part parts[MOST_PARTS]) {
    for (size_t i = 0; i < MOST_PARTS; i++)
        free(parts[i].text);
}

json_t *part_json(part given) {
    json_t *value = NULL;
    json_parse(given.text, given.size, "", &value, NULL);
    return value;
}

void part_write(part given, const char *path) {
    char *folder = path_parent(path);
    REQUIRE(folder_make(folder, NULL) == HEARTH_OK);
    free(folder);
    REQUIRE(file_replace_parts(path, &(file_part){given.text, given.size}, 1, FILE_PRIVATE, false, NULL) == HEARTH_OK);
}

size_t part_choice(part given, size_t index, size_t limit) {
    return index < given.size ? (unsigned char)(given.text[index] - '0') % limit : 0;
}

void broken(const char *promise, const char *file, int line) {
    fprintf(stderr, "%s:%d: broken: %s (last error: %s)\n", file, line, promise, fuzz_error.message);
    abort();
}

bool succeeded(hearth_status status) {
    REQUIRE(status == HEARTH_OK || fuzz_error.message[0]);
    return status == HEARTH_OK;
}

hearth_session *session_chosen_by(part choice) {
    static json_t *paths;
    static hearth_session *sessions[16];
    paths = paths ? paths : json_loads(getenv("FUZZ_MODELS"), 0, NULL);
    size_t index = part_choice(choice, 0, MIN(json_array_size(paths), COUNT_OF(sessions)));
    if (!sessions[index]) {
        hearth_model_options options = {
            .size = sizeof options, .threads = 1, .context = 4096, .grid = 16, .no_cache = true};
        hearth_model *model = NULL;
        REQUIRE(SUCCEEDS(
            hearth_model_open(json_string_value(json_array_get(paths, index)), &options, &model, &fuzz_error)));
        REQUIRE(SUCCEEDS(hearth_session_open(model, &sessions[index], &fuzz_error)));
    }
    return sessions[index];
}

/* The sanitizers see a read past the end of a block, but not past the end of a mapped file. */
/* NOLINTBEGIN(bugprone-reserved-identifier): the linker names them. */
const void *__wrap_os_map(uv_file file, size_t size) {
    char *copy = size ? xrealloc(NULL, size, 1) : NULL;
    file_read_at(file, copy, size, 0);
    return copy;
}

void __wrap_os_unmap(const void *data, size_t size) {
    (void)size;
    free((void *)data);
}
/* NOLINTEND(bugprone-reserved-identifier) */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const fuzz_target *chosen;
    for (const fuzz_target *const *each = fuzz_targets; !chosen && *each; each++)
        chosen = text_equals((*each)->name, getenv("FUZZ_TARGET")) ? *each : NULL;
    REQUIRE(chosen);
    part parts[MOST_PARTS];
    parts_split(data, size, parts);
    chosen->run(parts);
    parts_free(parts);
    return 0;
}
