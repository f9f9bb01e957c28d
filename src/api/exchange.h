/* One request and its answer, and what a dialect must provide to take part. */
#pragma once

#include "api/server.h"
#include "base/text.h"

#include <uv.h>

typedef enum output_kind { OUTPUT_NONE, OUTPUT_TEXT, OUTPUT_REASONING, OUTPUT_CALL } output_kind;

typedef struct exchange {
    const api_options *options;
    const char *path;
    json_t *body;    /* what the client sent */
    json_t *request; /* what the node gets */
    char *model;     /* the name that answers carry */
    short_text id;
    int64_t created; /* Unix seconds */
    bool streams;
    uint64_t claimed; /* of API_MAX_BODIES */

    hearth_error error;
    const char *faulty_field; /* where one field is the cause */

    int64_t prompt_tokens, cached_tokens; /* as far as the events so far have told */
    buffer out;                           /* written by the dialect, and not yet handed to the connection */

    size_t character_count; /* of the text so far, where a dialect needs it */

    /* For dialects whose output is a list of blocks. */
    output_kind open_block;
    size_t block_count, event_count;
    buffer block_text;
    json_t *blocks, *block_logprobs;
    json_t *declared_tools; /* by the name that the model sees: how the client named it */
} exchange;

#define EVENT_STREAM "text/event-stream"

/* Each function appends to `out`. A stream is open, then any of output and keep_alive, then close or fail. */
typedef struct stream_format {
    const char *content_type;
    void (*open)(exchange *call); /* optional */
    void (*output)(exchange *call, output_kind kind, const json_t *event);
    void (*keep_alive)(exchange *call);
    void (*close)(exchange *call, const json_t *result);
    void (*fail)(exchange *call);
} stream_format;

typedef struct dialect {
    /* Fills `request` from `body`. It starts as a reply with the server's defaults. */
    hearth_status (*translate)(exchange *call);
    json_t *(*answer)(exchange *call, const json_t *result);
    const stream_format *stream; /* NULL if it never streams */
    bool streams_by_default;
} dialect;

void exchange_start(exchange *call, const api_options *options, const char *path);
/* Counts more of its body against the limit for all requests. After HEARTH_BUSY it holds no share of that. */
hearth_status exchange_claim(exchange *call, uint64_t bytes);
/* Turns a body into the node's request, target included. */
hearth_status exchange_translate(exchange *call, const dialect *speech, const buffer *body);
void exchange_free(exchange *call);

/* The HTTP status for the exchange's error. */
unsigned exchange_status(const exchange *call);
/* The error's code for clients, and its counts where it has any, added to `shape`, which is returned. */
json_t *exchange_describe_error(const exchange *call, json_t *shape);

/* These three take over `value`. `name` may be NULL. */
void write_line(exchange *call, json_t *value);
void write_event(exchange *call, const char *name, json_t *value);
/* An event that is named after its "type". */
void write_typed_event(exchange *call, json_t *value);

/* One count of a result's "usage". */
json_int_t usage_count(const json_t *result, const char *key);
bool finished_by(const json_t *result, const char *finish);
/* A tool call's arguments as an object. */
json_t *parsed_arguments(const json_t *tool_call);
