/* GET from the hub that HF_ENDPOINT names. libcurl reads the proxy variables. */
#pragma once

#include "models/acquire.h"

typedef struct http_request {
    const char *address;
    const char *subject; /* what is asked for, in messages */
    uint64_t from;       /* ask for the bytes from here on */
    /* Only gets the body of a success. `offset` is 0 at first if the server ignored `from`. */
    hearth_status (*take)(uint64_t offset, const char *data, size_t size, void *context, hearth_error *error);
    void *context;
    char **next_page; /* optional: gets the address in a `Link: rel="next"` header, if there is one */
    const model_observer *observer;
} http_request;

/* Without a '/' at the end. */
NEVER_NULL char *hub_endpoint(void);
/* HEARTH_DENIED or HEARTH_NOT_FOUND when the hub refuses; HEARTH_NETWORK when trying again may help. */
hearth_status http_get(const http_request *request, hearth_error *error);
/* Spells the text for an address; '/' stays as it is if `is_path`. */
NEVER_NULL char *http_escaped(const char *text, bool is_path);
