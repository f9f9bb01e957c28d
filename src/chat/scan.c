#include "chat/scan.h"

#include <ctype.h>
#include <string.h>

#define MAX_WORD_SIZE 256

void scan_literal(scan *text, const char *literal) {
    if (text->verdict != SCAN_YES)
        return;
    size_t size = strlen(literal), left = (size_t)(text->end - text->at);
    if (memcmp(text->at, literal, MIN(size, left)) != 0)
        text->verdict = SCAN_NO;
    else if (left < size)
        text->verdict = SCAN_MORE;
    else
        text->at += size;
}

static bool scan_optional(scan *text, const char *literal) {
    scan tried = *text;
    scan_literal(&tried, literal);
    if (!*literal || tried.verdict == SCAN_NO)
        return false;
    *text = tried;
    return tried.verdict == SCAN_YES;
}

static void scan_while(scan *text, int (*belongs)(int)) {
    if (text->verdict != SCAN_YES)
        return;
    while (text->at < text->end && belongs((unsigned char)*text->at))
        text->at++;
    if (text->at == text->end)
        text->verdict = SCAN_MORE;
}

static int is_json_space(int byte) { return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r'; }

void scan_spaces(scan *text) { scan_while(text, is_json_space); }

void scan_until(scan *text, const char *last) {
    for (size_t size = 0; text->verdict == SCAN_YES; size++, text->at++) {
        scan tried = *text;
        scan_literal(&tried, last);
        if (tried.verdict != SCAN_NO) {
            text->verdict = tried.verdict;
            return;
        }
        if (*text->at == '\n' || size == MAX_WORD_SIZE)
            text->verdict = SCAN_NO;
    }
}

static void scan_word(scan *text, const char *literal) {
    scan_spaces(text);
    scan_literal(text, literal);
}

static const json_t *scan_function(scan *text, const json_t *functions, const char *last) {
    const char *name = text->at;
    scan_until(text, last);
    if (text->verdict != SCAN_YES)
        return NULL;
    const json_t *function = function_named(functions, name, (size_t)(text->at - name));
    if (!function)
        text->verdict = SCAN_NO;
    return function;
}

static const json_t *scan_json_head(scan *text, const json_t *functions) {
    scan_optional(text, "[");
    scan_word(text, "{");
    scan_spaces(text);
    if (scan_optional(text, "\"type\"")) {
        scan_word(text, ":");
        scan_word(text, "\"function\"");
        scan_word(text, ",");
    }
    scan_word(text, "\"name\"");
    scan_word(text, ":");
    scan_word(text, "\"");
    const json_t *function = scan_function(text, functions, "\"");
    scan_literal(text, "\"");
    scan_word(text, ",");
    scan_spaces(text);
    if (!scan_optional(text, "\"parameters\""))
        scan_literal(text, "\"arguments\"");
    scan_word(text, ":");
    return function;
}

static const json_t *scan_xml_head(scan *text, const json_t *functions) {
    scan_literal(text, "<function=");
    const json_t *function = scan_function(text, functions, ">");
    scan_literal(text, ">\n");
    return function;
}

static const json_t *scan_named_head(scan *text, const json_t *functions) {
    const json_t *function = scan_function(text, functions, "[");
    if (scan_optional(text, "[CALL_ID]"))
        scan_while(text, isalnum);
    scan_literal(text, "[ARGS]");
    return function;
}

call_head scan_call_head(scan *text, const output_rules *rules, head_rules allowed) {
    call_head head = {0};
    head.fenced = allowed.may_be_fenced && scan_optional(text, "```");
    if (head.fenced) {
        scan_while(text, islower);
        scan_spaces(text);
    }
    head.tagged = scan_optional(text, rules->protocol->open_tag);
    if (text->verdict == SCAN_YES && !head.tagged && (!allowed.may_lack_tag || rules->protocol->shape == CALL_NAMED))
        text->verdict = SCAN_NO;
    scan_spaces(text);
    switch (rules->protocol->shape) {
    case CALL_JSON:
        head.function = scan_json_head(text, rules->functions);
        break;
    case CALL_XML:
        head.function = scan_xml_head(text, rules->functions);
        break;
    case CALL_NAMED:
        head.function = scan_named_head(text, rules->functions);
        break;
    }
    return head;
}

void scan_call_closer(scan *text, const call_protocol *protocol) {
    const char *const closers[] = {protocol->close_tag, "}", "]", ",", ";"};
    for (size_t i = 0; i < COUNT_OF(closers); i++)
        if (scan_optional(text, closers[i]))
            return;
    scan_literal(text, "\"id\"");
    scan_word(text, ":");
    scan_word(text, "\"");
    scan_until(text, "\"");
    scan_literal(text, "\"");
}
