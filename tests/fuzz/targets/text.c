/* bytes, name: a file or a log becomes UTF-8, and hiding its secrets moves no line. */
#include "fuzz.h"

#include "models/names.h"
#include "workspace/index/terms.h"
#include "workspace/log/log.h"

static void read_as_file(part given) {
    source plain, hidden;
    source_from_bytes(given.text, given.size, true, &plain);
    source_from_bytes(given.text, given.size, false, &hidden);
    const char *text = buffer_text(&hidden.text);
    REQUIRE_UTF8(text, hidden.text.size);
    REQUIRE(strlen(text) == hidden.text.size && source_line_count(&plain) == source_line_count(&hidden));
    term_vector terms = terms_count(text, hidden.text.size, text, hidden.text.size / 2);
    for (size_t i = 0; i < terms.count; i++)
        REQUIRE(terms_find(&terms, terms.items[i].hash) == &terms.items[i]);
    free(terms.items);
    source_free(&hidden);
    source_free(&plain);
}

static void read_as_log(part given) {
    source log;
    buffer shown = {0};
    log_clean(given.text, given.size, "/a", &log);
    REQUIRE(!strchr(buffer_text(&log.text), '\x1B'));
    REQUIRE(log_condense(&log, given.size / 3, &shown) <= source_line_count(&log));
    log_first_failure(&log, shown.size + 200, &shown);
    REQUIRE_UTF8(buffer_text(&shown), shown.size);
    buffer_free(&shown);
    source_free(&log);
}

static void read_as_name(const char *name) {
    model_spec spec;
    exclusion_of_name(name, false);
    exclusion_of_name(name, true);
    is_secret_data(name);
    spec_parse(name, &spec);
    free(name_of_source(name));
}

static void run(const part *parts) {
    read_as_file(parts[0]);
    read_as_log(parts[0]);
    read_as_name(parts[1].text);
}

const fuzz_target target_text = {"text", run};
