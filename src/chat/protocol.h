/* How each family of models writes tool calls and reasoning. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum call_shape {
    CALL_JSON,  /* {"name": NAME, "arguments": {...}} */
    CALL_XML,   /* <function=NAME>, a <parameter=KEY> block for each argument, </function> */
    CALL_NAMED, /* NAME[ARGS]{...}, maybe with [CALL_ID]ID before [ARGS] */
} call_shape;

typedef struct call_protocol {
    const char *name;
    call_shape shape;
    const char *open_tag, *close_tag;     /* "" for none */
    const char *before, *between, *after; /* all that stands around a turn's calls */
    const char *arguments_key;
    bool one_call;  /* a turn holds a single call */
    bool short_ids; /* the template insists on ids of nine letters and digits */
    /* Set where the template cannot write calls, so that Hearth writes them into the messages. */
    const char *result_role, *result_before, *result_after;
} call_protocol;

extern const call_protocol protocol_qwen_json, protocol_qwen_xml, protocol_llama3, protocol_mistral_list,
    protocol_mistral_named, protocol_phi, protocol_generic;

typedef struct reasoning_tags {
    const char *open, *close; /* NULL for a model that does not reason */
} reasoning_tags;

/* Where a prompt leaves the model. */
typedef enum reasoning_state { REASONING_MAY_START, REASONING_OPEN, REASONING_OVER } reasoning_state;

/* Whether some protocol uses this tag. Parser and grammar both read such a control token as its spelling. */
bool is_protocol_tag(const char *spelling, size_t size);
