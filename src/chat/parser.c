#include "chat/parser.h"

#include "base/text.h"
#include "chat/parameter.h"
#include "chat/scan.h"

typedef enum parser_state { AT_START, IN_REASONING, IN_TEXT, IN_JSON, IN_XML, FINISHED } parser_state;

/* A call that is being read. Offsets count from its first byte. */
typedef struct open_call {
    call_head head;
    size_t body, scanned;
    size_t depth;
    bool in_string, escaped;
    json_t *arguments;
    char *key; /* of the XML parameter whose value starts at `body` */
} open_call;

struct output_parser {
    const output_rules *rules;
    parser_sink sink;
    parser_state state;
    buffer input;
    size_t done;   /* how much of the input is sorted */
    buffer spaces; /* held until it is known what follows them */
    buffer ready;
    open_call call;
    bool ending, cut_off;
    bool drops_spaces, has_text, starts_line, in_fence;
    bool after_call, closes_fence, not_a_call;
};

output_parser *parser_open(const output_rules *rules, parser_sink sink) {
    static const parser_state first[] = {
        [REASONING_MAY_START] = AT_START, [REASONING_OPEN] = IN_REASONING, [REASONING_OVER] = IN_TEXT};
    output_parser *parser = xcalloc(1, sizeof *parser);
    *parser = (output_parser){.rules = rules, .sink = sink, .state = first[rules->reasoning], .starts_line = true};
    parser->drops_spaces = parser->state == IN_REASONING;
    return parser;
}

static scan scan_from(const output_parser *parser, size_t offset) {
    const char *input = buffer_text(&parser->input);
    return (scan){input + parser->done + offset, input + parser->input.size, SCAN_YES};
}

static size_t offset_of(const output_parser *parser, const scan *text) {
    return (size_t)(text->at - buffer_text(&parser->input)) - parser->done;
}

static bool must_wait(const output_parser *parser, const scan *text) {
    return text->verdict == SCAN_MORE && !parser->ending;
}

static void send_ready(output_parser *parser) {
    if (parser->ready.size)
        parser->sink.text(parser->ready.data, parser->ready.size, parser->state == IN_REASONING, parser->sink.context);
    buffer_drop_front(&parser->ready, parser->ready.size);
}

static void drop_spaces(output_parser *parser) { buffer_drop_front(&parser->spaces, parser->spaces.size); }

static void pass_on(output_parser *parser, size_t size) {
    buffer_append(&parser->ready, buffer_text(&parser->spaces), parser->spaces.size);
    drop_spaces(parser);
    buffer_append(&parser->ready, buffer_text(&parser->input) + parser->done, size);
    parser->done += size;
    parser->drops_spaces = parser->starts_line = parser->after_call = parser->not_a_call = false;
    parser->has_text |= parser->state == IN_TEXT;
}

static bool hold_space(output_parser *parser) {
    char byte = parser->input.data[parser->done];
    if (byte != ' ' && byte != '\n' && byte != '\t' && byte != '\r')
        return false;
    if (!parser->drops_spaces)
        buffer_putc(&parser->spaces, byte);
    parser->starts_line |= byte == '\n';
    parser->done++;
    return true;
}

/* ---- Each step returns false when it needs more input ---- */

static void pass_tag(output_parser *parser, const scan *tag, parser_state next) {
    send_ready(parser);
    drop_spaces(parser);
    parser->done += offset_of(parser, tag);
    parser->state = next;
    parser->drops_spaces = parser->starts_line = true;
}

static bool step_start(output_parser *parser) {
    scan tag = scan_from(parser, 0);
    scan_spaces(&tag);
    scan_literal(&tag, parser->rules->tags.open);
    if (must_wait(parser, &tag))
        return false;
    if (tag.verdict == SCAN_YES)
        pass_tag(parser, &tag, IN_REASONING);
    else
        parser->state = IN_TEXT;
    return true;
}

static bool step_reasoning(output_parser *parser) {
    if (hold_space(parser))
        return true;
    scan tag = scan_from(parser, 0);
    scan_literal(&tag, parser->rules->tags.close);
    if (must_wait(parser, &tag))
        return false;
    if (tag.verdict == SCAN_YES)
        pass_tag(parser, &tag, IN_TEXT);
    else
        pass_on(parser, 1);
    return true;
}

static verdict skip_closer(output_parser *parser) {
    scan closer = scan_from(parser, 0);
    bool is_fence = parser->closes_fence && *closer.at == '`';
    if (is_fence)
        scan_literal(&closer, "```");
    else
        scan_call_closer(&closer, parser->rules->protocol);
    if (closer.verdict == SCAN_YES) {
        parser->done += offset_of(parser, &closer);
        parser->closes_fence &= !is_fence;
        drop_spaces(parser);
    }
    return closer.verdict;
}

/* Without its tag, a call counts only where prose and examples would not put one. */
static verdict begin_call(output_parser *parser) {
    bool is_xml = parser->rules->protocol->shape == CALL_XML;
    head_rules allowed = {
        .may_lack_tag = !parser->in_fence && (parser->starts_line || parser->after_call || is_xml),
        .may_be_fenced = !parser->has_text,
    };
    scan text = scan_from(parser, 0);
    call_head head = scan_call_head(&text, parser->rules, allowed);
    if (text.verdict == SCAN_YES) {
        size_t body = offset_of(parser, &text);
        parser->call = (open_call){.head = head, .body = body, .scanned = body, .arguments = json_object()};
        parser->state = is_xml ? IN_XML : IN_JSON;
    }
    bool is_text = parser->ending && !(parser->cut_off && (head.tagged || head.function || parser->after_call));
    return text.verdict == SCAN_MORE && is_text ? SCAN_NO : text.verdict;
}

static bool step_text(output_parser *parser) {
    bool has_tools = json_array_size(parser->rules->functions) > 0;
    if ((has_tools || parser->drops_spaces) && hold_space(parser))
        return true;
    if (!has_tools) {
        pass_on(parser, parser->input.size - parser->done);
        return true;
    }
    verdict found = parser->after_call ? skip_closer(parser) : SCAN_NO;
    if (found == SCAN_NO && !parser->not_a_call)
        found = begin_call(parser);
    if (found != SCAN_NO)
        return found == SCAN_YES;
    scan fence = scan_from(parser, 0);
    scan_literal(&fence, "```");
    if (parser->starts_line && must_wait(parser, &fence))
        return false;
    parser->in_fence ^= parser->starts_line && fence.verdict == SCAN_YES;
    pass_on(parser, 1);
    return true;
}

static void forget_call(output_parser *parser) {
    json_decref(parser->call.arguments);
    free(parser->call.key);
    parser->call = (open_call){0};
}

static bool reread_as_text(output_parser *parser) {
    forget_call(parser);
    parser->state = IN_TEXT;
    parser->not_a_call = true;
    return true;
}

static bool end_call(output_parser *parser, const char *arguments, size_t size) {
    send_ready(parser);
    drop_spaces(parser);
    parser->sink.call(json_text_at(parser->call.head.function, "name", ""), arguments, size, parser->sink.context);
    parser->done += parser->call.scanned;
    parser->closes_fence |= parser->call.head.fenced;
    parser->after_call = true;
    parser->in_fence = false;
    parser->drops_spaces = !parser->has_text;
    parser->state = parser->rules->one_call ? FINISHED : IN_TEXT;
    forget_call(parser);
    return true;
}

/* Returns true at the brace that closes the object. */
static bool follow_json(open_call *call, char byte) {
    if (call->escaped)
        call->escaped = false;
    else if (call->in_string && byte == '\\')
        call->escaped = true;
    else if (byte == '"')
        call->in_string = !call->in_string;
    else if (!call->in_string && byte == '{')
        call->depth++;
    else if (!call->in_string && byte == '}')
        call->depth--;
    return call->depth == 0;
}

static bool step_json(output_parser *parser) {
    open_call *call = &parser->call;
    if (call->depth == 0) {
        scan brace = scan_from(parser, call->body);
        scan_spaces(&brace);
        scan_literal(&brace, "{");
        if (brace.verdict != SCAN_YES)
            return brace.verdict == SCAN_NO && reread_as_text(parser);
        call->scanned = offset_of(parser, &brace);
        call->body = call->scanned - 1;
        call->depth = 1;
    }
    const char *text = parser->input.data + parser->done;
    while (parser->done + call->scanned < parser->input.size) {
        if (!follow_json(call, text[call->scanned++]))
            continue;
        size_t size = call->scanned - call->body;
        json_error_t problem;
        json_t *checked = json_loadb(text + call->body, size, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &problem);
        bool is_json = checked || json_error_code(&problem) == json_error_numeric_overflow;
        json_decref(checked);
        return is_json ? end_call(parser, text + call->body, size) : reread_as_text(parser);
    }
    return false;
}

static bool read_xml_value(output_parser *parser) {
    open_call *call = &parser->call;
    const char *text = parser->input.data + parser->done;
    size_t size = parser->input.size - parser->done, end_size = strlen(PARAMETER_END);
    const char *end = text_find(text + call->scanned, size - call->scanned, PARAMETER_END, end_size);
    if (!end) {
        call->scanned = MAX(call->scanned, size - MIN(size, end_size));
        return false;
    }
    const json_t *properties = json_object_get(json_object_get(call->head.function, "parameters"), "properties");
    const char *value = text + call->body;
    json_object_set_new(call->arguments, call->key,
                        parameter_value(json_object_get(properties, call->key), value, (size_t)(end - value)));
    free(call->key);
    call->key = NULL;
    call->scanned = (size_t)(end - text) + end_size;
    return true;
}

static bool step_xml(output_parser *parser) {
    open_call *call = &parser->call;
    if (call->key)
        return read_xml_value(parser);
    scan tag = scan_from(parser, call->scanned);
    scan_spaces(&tag);
    scan end = tag;
    scan_literal(&end, "</function>");
    if (end.verdict == SCAN_YES) {
        buffer arguments = {0};
        json_append_to(&arguments, call->arguments, 0);
        call->scanned = offset_of(parser, &end);
        end_call(parser, buffer_text(&arguments), arguments.size);
        buffer_free(&arguments);
        return true;
    }
    scan_literal(&tag, "<parameter=");
    const char *key = tag.at;
    scan_until(&tag, ">\n");
    if (tag.verdict != SCAN_YES)
        return tag.verdict == SCAN_NO && end.verdict == SCAN_NO && reread_as_text(parser);
    call->key = xmemdup(key, (size_t)(tag.at - key));
    call->body = call->scanned = offset_of(parser, &tag) + 2;
    return true;
}

static void run(output_parser *parser) {
    static bool (*const steps[])(output_parser *) = {
        [AT_START] = step_start, [IN_REASONING] = step_reasoning, [IN_TEXT] = step_text, [IN_JSON] = step_json,
        [IN_XML] = step_xml,
    };
    while (parser->state != FINISHED && parser->done < parser->input.size && steps[parser->state](parser))
        continue;
}

bool parser_feed(output_parser *parser, const char *text, size_t size) {
    buffer_append(&parser->input, text, size);
    run(parser);
    send_ready(parser);
    if (parser->done)
        buffer_drop_front(&parser->input, parser->done);
    parser->done = 0;
    return parser->state != FINISHED;
}

void parser_finish(output_parser *parser, bool cut_off) {
    parser->ending = true;
    parser->cut_off = cut_off;
    run(parser);
    if (parser->state == IN_TEXT && !parser->after_call && parser->done == parser->input.size)
        pass_on(parser, 0);
    send_ready(parser);
}

bool parser_is_reasoning(const output_parser *parser) { return parser->state == IN_REASONING; }

void parser_close(output_parser *parser) {
    if (!parser)
        return;
    forget_call(parser);
    buffer_free(&parser->input);
    buffer_free(&parser->spaces);
    buffer_free(&parser->ready);
    free(parser);
}
