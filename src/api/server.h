/* The HTTP API: a client of the node, with a thread for each connection. docs/http-api.md is the guide. */
#pragma once

#include "base/json.h"

#define API_DEFAULT_PORT 11435

/* All of it must outlive the server. */
typedef struct api_options {
    const char *host;            /* an address or a name */
    uint16_t port;               /* 0 picks a free one */
    const char *key;             /* NULL for none, which only a loopback address allows */
    const char *allowed_hosts;   /* more names for the Host header, with commas between; or NULL */
    const char *allowed_origins; /* the web pages that may call, likewise */
    json_t *target;              /* as in node/client.h */
    json_t *generation;          /* defaults for the keys of chat/reply.h */
    bool any_model_name;         /* an unknown name means the default model */
} api_options;

typedef struct api_server api_server;

/* Checks the options and finds the address. Nothing listens yet. */
hearth_status api_open(const api_options *options, api_server **server, hearth_error *error);
/* Call it once the node runs. */
hearth_status api_listen(api_server *server, hearth_error *error);
/* Such as "http://127.0.0.1:11435", once it listens. */
const char *api_url(const api_server *server);
/* Call it after the node has ended, so that no request is still waiting for it. */
void api_close(api_server *server);
