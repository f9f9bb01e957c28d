/* text: the fast reader and writer agree with Jansson, and mending leaves alone what Jansson takes. */
#include "fuzz.h"

#include "base/json_fast.h"
#include "base/json_mend.h"

static void require_written_as(const json_t *value, const json_t *expected) {
    buffer written = {0};
    char *reference = json_dumps(expected, JSON_COMPACT | JSON_ENCODE_ANY);
    json_fast_append(&written, value);
    REQUIRE(text_equals(written.data, reference));
    free(reference);
    buffer_free(&written);
}

static void run(const part *parts) {
    size_t size = parts[0].size;
    char *unterminated = memcpy(xcalloc(size, 1), parts[0].text, size);
    json_t *expected = json_loadb(unterminated, size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    json_t *fast = json_fast_parse(unterminated, size), *parsed = NULL;
    bool is_json = SUCCEEDS(json_parse(unterminated, size, "it", &parsed, &fuzz_error));
    REQUIRE(!fast || json_equal(fast, expected));
    if (expected) {
        buffer mended = {0};
        json_mend(&mended, unterminated, size);
        REQUIRE(is_json && mended.size == size && memcmp(mended.data, unterminated, size) == 0);
        require_written_as(parsed, expected);
        buffer_free(&mended);
    }
    json_decref(parsed);
    json_decref(fast);
    json_decref(expected);
    free(unterminated);
}

const fuzz_target target_json = {"json", run};
