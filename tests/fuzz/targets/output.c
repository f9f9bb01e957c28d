/* settings, output, two stop strings: text, reasoning, calls and stops are the same however tokens cut the output. */
#include "fuzz.h"

#include "chat/parser.h"
#include "session/text_stream.h"

static const char functions[] =
    "[{\"name\": \"f\", \"parameters\": {\"properties\": {\"a\": {\"type\": [\"string\", \"null\"]}, \"b\": {}}}}, "
    "{\"name\": \"f2\"}]";

typedef struct sorted {
    buffer text, reasoning;
} sorted;

static void on_text(const char *text, size_t size, bool is_reasoning, void *context) {
    sorted *out = context;
    REQUIRE_UTF8(text, size);
    buffer_append(is_reasoning ? &out->reasoning : &out->text, text, size);
}

static void on_call(const char *name, const char *arguments, size_t size, void *context) {
    sorted *out = context;
    REQUIRE(*name == 'f' && arguments[0] == '{' && arguments[size - 1] == '}');
    buffer_format(&out->text, "\xFF%s%.*s\xFF", name, (int)size, arguments);
}

static sorted sort_output(const output_rules *rules, const part *parts, size_t step) {
    sorted out = {0};
    const char *stops[] = {parts[2].text, parts[3].text};
    text_stream stream = {.stops = stops, .stop_count = COUNT_OF(stops)};
    stream.stop_count *= text_stream_check(&stream, NULL) == HEARTH_OK;
    output_parser *parser = parser_open(rules, (parser_sink){on_text, on_call, &out});
    for (size_t at = 0; at < parts[1].size && !stream.stopped; at += step) {
        size_t left = parts[1].size - at;
        size_t ready = text_stream_add(&stream, parts[1].text + at, MIN(step, left), step >= left);
        parser_feed(parser, buffer_text(&stream.text), ready);
    }
    parser_finish(parser, part_choice(parts[0], 3, 2));
    parser_close(parser);
    text_stream_free(&stream);
    return out;
}

static void require_same(buffer *a, buffer *b) {
    REQUIRE(a->size == b->size && memcmp(buffer_text(a), buffer_text(b), a->size) == 0);
    buffer_free(a);
    buffer_free(b);
}

static void run(const part *parts) {
    static const call_protocol *const protocols[] = {&protocol_qwen_json,    &protocol_qwen_xml,      &protocol_llama3,
                                                     &protocol_mistral_list, &protocol_mistral_named, &protocol_phi};
    output_rules rules = {.protocol = protocols[part_choice(parts[0], 0, COUNT_OF(protocols))],
                          .reasoning = (reasoning_state)part_choice(parts[0], 1, REASONING_OVER + 1),
                          .functions = json_loads(part_choice(parts[0], 2, 8) == 1 ? "[]" : functions, 0, NULL),
                          .one_call = part_choice(parts[0], 2, 8) == 2,
                          .tags = {"<think>", "</think>"}};
    sorted whole = sort_output(&rules, parts, parts[1].size);
    sorted cut = sort_output(&rules, parts, 1 + part_choice(parts[0], 4, 8));
    require_same(&whole.text, &cut.text);
    require_same(&whole.reasoning, &cut.reasoning);
    output_rules_free(&rules);
}

const fuzz_target target_output = {"output", run};
