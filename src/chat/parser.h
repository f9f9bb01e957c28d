/* Sorts a model's output into reasoning, text and tool calls as it streams.
 *
 * Nothing is decided until the bytes that settle it are in, so every split of an output parses the same. White space
 * around reasoning and calls is dropped. What only looks like a call, such as one to an undeclared name, is text. */
#pragma once

#include "chat/request.h"

typedef struct parser_sink {
    void (*text)(const char *text, size_t size, bool is_reasoning, void *context);
    void (*call)(const char *name, const char *arguments, size_t size, void *context);
    void *context;
} parser_sink;

typedef struct output_parser output_parser;

/* The rules must outlive it. */
output_parser *parser_open(const output_rules *rules, parser_sink sink);
/* Returns false once the only call that is allowed is complete. */
bool parser_feed(output_parser *parser, const char *text, size_t size);
/* Gives out what was held back, except an unfinished call. `cut_off` says that the model did not choose to end. */
void parser_finish(output_parser *parser, bool cut_off);
bool parser_is_reasoning(const output_parser *parser);
void parser_close(output_parser *parser);
