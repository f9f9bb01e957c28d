/* What travels between clients, the node and workers: lines of the form `KIND JSON`. The kind alone says where a
 * line goes, so the node relays requests, events and results without parsing them. docs/node.md lists the kinds. */
#pragma once

#include "base/json.h"

#define WIRE_PROTOCOL 1
/* A worker's end of its connection to the node. */
#define WIRE_WORKER_CHANNEL 3

/* Points into its reader, until that next changes. */
typedef struct wire_message {
    const char *line; /* with its kind and its newline */
    size_t size;
} wire_message;

/* Append what arrives to `bytes`. Start one zeroed. */
typedef struct wire_reader {
    buffer bytes;
    size_t taken, scanned;
} wire_reader;

/* False when no whole line is left. */
bool wire_next(wire_reader *reader, wire_message *message);
bool wire_is(wire_message message, const char *kind);
/* The JSON after the kind, which must be an object. */
hearth_status wire_parse(wire_message message, json_t **object, hearth_error *error);
/* The failure that an `error` line carries. */
hearth_status wire_parse_failure(wire_message message, hearth_error *error);
/* NULL stands for an empty object. */
void wire_append(buffer *out, const char *kind, const json_t *object);

/* A file in the node's private folder: "socket", "lock" or "log". */
NEVER_NULL char *node_file(const char *name);
/* Takes the lock that the listening node holds; HEARTH_BUSY if there is one. */
hearth_status node_lock(int *lock, hearth_error *error);

/* {"protocol", "version", "built"}: which program this is. */
json_t *build_stamp(void);
bool build_is_newer(const json_t *stamp, const json_t *than);
