/* Reading a client's fields. Values that are only copied are checked by chat/reply.h, once for all dialects. */
#pragma once

#include "api/exchange.h"

/* A field is either copied to a key of the request, or refused. Lists of them end with a zeroed one. */
typedef struct field {
    const char *name;
    const char *becomes;
    const char *harmless; /* the JSON of the one value that is let through, besides null and empty ones */
} field;
#define COPY(key) {.name = key, .becomes = key}
#define RENAME(key, to) {.name = key, .becomes = to}
#define REFUSE(key) {.name = key}
#define REFUSE_UNLESS(key, value) {.name = key, .harmless = #value}

hearth_status fields_take(exchange *call, const json_t *source, const field *fields);
/* The sampling settings, which have the same names nearly everywhere. */
hearth_status fields_take_sampling(exchange *call, const json_t *source);

/* NULL for null too. */
json_t *field_at(const json_t *object, const char *name);
bool field_is(const json_t *object, const char *name, const char *text);
/* Refuses a field that is there and has another type. */
hearth_status field_expect(exchange *call, const json_t *object, const char *name, json_type type);
/* Also refuses an absent one. */
hearth_status field_require(exchange *call, const json_t *object, const char *name, json_type type);
/* `instead` says what the client may send; NULL for nothing. */
hearth_status field_refuse(exchange *call, const char *name, const char *instead);
/* Refuses a member of the field `name` for its "type". */
hearth_status field_refuse_type(exchange *call, const char *name, const json_t *member);

/* Adds to the list at `key`, making it if need be. Takes over `item`, and returns it. */
json_t *append_at(json_t *object, const char *key, json_t *item);

/* Takes over `value`; NULL sets nothing. */
void request_set(exchange *call, const char *key, json_t *value);
/* A negative count, which some clients send for no limit, is dropped. */
void request_drop_if_negative(exchange *call, const char *key);
/* An effort of reasoning is on or off: no model here has levels. */
void request_set_effort(exchange *call, const char *effort);
/* With a suffix, both are code to fill in between. Without, the client has applied its own template. */
void request_set_prompt(exchange *call, json_t *prompt, json_t *suffix);
void request_set_schema(exchange *call, json_t *schema);
/* These two take over `name`. */
void request_force_tool(exchange *call, json_t *name);
void request_add_tool(exchange *call, json_t *name, json_t *description, json_t *parameters);
/* Returns the new message, which the request owns. */
json_t *request_add_message(exchange *call, const char *role);
/* From the body's field `name`, if it has one. */
hearth_status request_add_system(exchange *call, const char *name);
/* NULL if there is none. */
json_t *request_last_message(const exchange *call);
/* If the last message is the assistant's, the answer goes on with it. */
void request_continue_assistant(exchange *call);

/* Adds a string to the message's text at `key`. When all are added, request_join_texts puts each on its own line. */
void message_add_text(json_t *message, const char *key, json_t *text);
void request_join_texts(exchange *call);
/* Adds a string, or a list of blocks that all have a "text". `name` is the field that holds it. */
hearth_status message_add_content(exchange *call, json_t *message, const char *key, json_t *content, const char *name);
/* Takes over `name`. */
void message_add_call(json_t *message, json_t *id, json_t *name, json_t *arguments);
