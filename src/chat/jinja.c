#include "chat/jinja.h"

#include "base/text.h"

#include <time.h>

#define MAX_SOURCE_BYTES (256 * KIB)
#define BASE_FUEL 1000000
#define FUEL_PER_INPUT_BYTE 8
#define MAX_FUEL 32000000
#define ALLOCATIONS_PER_FUEL 4
#define BASE_MEMORY_BYTES (64 * MIB)
#define MEMORY_PER_INPUT_BYTE 32
#define BASE_MILLISECONDS 2000
#define FUEL_PER_MILLISECOND 4000
#define BASE_OUTPUT_BYTES MIB
#define OUTPUT_PER_INPUT_BYTE 8
#define BYTES_PER_VALUE 32

static glue_limits limits_for(uint64_t input_bytes) {
    uint64_t fuel = MIN(BASE_FUEL + FUEL_PER_INPUT_BYTE * input_bytes, MAX_FUEL);
    return (glue_limits){
        .fuel = fuel,
        .bytes = (int64_t)(BASE_MEMORY_BYTES + MEMORY_PER_INPUT_BYTE * input_bytes),
        .allocations = (int64_t)(ALLOCATIONS_PER_FUEL * fuel),
        .milliseconds = BASE_MILLISECONDS + fuel / FUEL_PER_MILLISECOND,
    };
}

static void collect(void *out, const char *data, size_t size) { buffer_append(out, data, size); }

size_t jinja_today(const char *format, char *out, size_t capacity) {
    time_t now = time(NULL);
    struct tm day = {0};
    tzset();
    localtime_r(&now, &day);
    day.tm_hour = day.tm_min = day.tm_sec = 0;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    return strftime(out, capacity, format, &day);
#pragma GCC diagnostic pop
}

/* {% generation %} is transformers' own tag. It marks text for training and changes no output. */
static void replace_generation_tags(const char *source, buffer *out) {
    for (const char *tag; (tag = strstr(source, "{%"));) {
        const char *word = tag + 2 + strspn(tag + 2, "-+ ");
        buffer_append(out, source, (size_t)(word - source));
        source = word;
        bool opens = text_starts_with(word, "generation");
        if (opens || text_starts_with(word, "endgeneration")) {
            buffer_puts(out, opens ? "if true" : "endif");
            source += strlen(opens ? "generation" : "endgeneration");
        }
    }
    buffer_puts(out, source);
}

hearth_status jinja_compile(const char *source, glue_template **compiled, hearth_error *error) {
    size_t size = strlen(source);
    if (size > MAX_SOURCE_BYTES)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, size, MAX_SOURCE_BYTES,
                           "the model's chat template is %s; the limit is %s", size_text(size).text,
                           size_text(MAX_SOURCE_BYTES).text);
    buffer plain = {0}, reason = {0};
    replace_generation_tags(source, &plain);
    glue_limits limits = limits_for(size);
    *compiled = glue_template_new(buffer_text(&plain), jinja_today, &limits, collect, &reason);
    hearth_status status = HEARTH_OK;
    if (!*compiled)
        status = FAIL(error, HEARTH_BAD_MODEL, "the model's chat template is malformed: %s", buffer_text(&reason));
    buffer_free(&plain);
    buffer_free(&reason);
    return status;
}

static uint64_t input_size(const json_t *value) {
    uint64_t size = BYTES_PER_VALUE + json_string_length(value);
    const char *key;
    size_t index;
    json_t *item;
    json_array_foreach (value, index, item)
        size += input_size(item);
    json_object_foreach ((json_t *)value, key, item)
        size += strlen(key) + input_size(item);
    return size;
}

hearth_status jinja_render(const glue_template *compiled, const json_t *variables, buffer *out, hearth_error *error) {
    uint64_t input = input_size(variables);
    glue_limits limits = limits_for(input);
    uint64_t limit = BASE_OUTPUT_BYTES + OUTPUT_PER_INPUT_BYTE * input;
    buffer_free(out);
    glue_outcome outcome = glue_template_render(compiled, variables, &limits, collect, out);
    if (outcome == GLUE_PAST_LIMIT)
        return FAIL(error, HEARTH_TOO_LARGE, "the model's chat template ran past its limit on time and memory");
    if (outcome == GLUE_FAILED)
        return FAIL(error, HEARTH_INVALID, "the model's chat template failed on these messages: %s", buffer_text(out));
    if (out->size > limit)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, out->size, limit,
                           "the model's chat template wrote %s; its limit for these messages is %s",
                           size_text(out->size).text, size_text(limit).text);
    return HEARTH_OK;
}
