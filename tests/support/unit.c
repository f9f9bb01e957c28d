#include "support/unit.h"

#include "base/hash.h"

#include <stdio.h>

hearth_error test_error;

void expect_status(hearth_status got, hearth_status wanted, const char *mentioned, const char *file, int line) {
    if (got != wanted || (mentioned && !strstr(test_error.message, mentioned)))
        fail_msg("%s:%d: wanted %s (%s), got %s: %s", file, line, hearth_status_name(wanted),
                 mentioned ? mentioned : "", hearth_status_name(got), got == HEARTH_OK ? "" : test_error.message);
}

const char *test_model_path(const char *name) {
    char variable[128];
    snprintf(variable, sizeof variable, "TEST_MODEL_%s", name);
    const char *path = getenv(variable);
    if (!path)
        fail_msg("%s is not set: run this test through pytest", variable);
    return path;
}

size_t random_below(uint64_t *state, size_t limit) { return (size_t)(random_next(state) % limit); }
