/* Recognises the fixed parts of a tool call in text that may still be arriving. */
#pragma once

#include "chat/request.h"

typedef enum verdict { SCAN_YES, SCAN_NO, SCAN_MORE } verdict;

/* Each step moves on while the verdict is SCAN_YES, and does nothing once it is not. */
typedef struct scan {
    const char *at, *end;
    verdict verdict;
} scan;

void scan_literal(scan *text, const char *literal);
/* Something must follow them. */
void scan_spaces(scan *text);
/* Stops in front of `last`, within one line. */
void scan_until(scan *text, const char *last);

typedef struct call_head {
    const json_t *function;
    bool tagged, fenced;
} call_head;

typedef struct head_rules {
    bool may_lack_tag, may_be_fenced;
} head_rules;

/* All up to the arguments of a declared function. grammar.c must constrain whatever follows such a head. */
call_head scan_call_head(scan *text, const output_rules *rules, head_rules allowed);
/* One of the things that close a call or stand between two. */
void scan_call_closer(scan *text, const call_protocol *protocol);
