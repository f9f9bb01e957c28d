/* A request's life on its connection's thread: admission, the body, the answer. These are libmicrohttpd's callbacks. */
#pragma once

#include "api/server.h"

#include <microhttpd.h>

/* Their context. */
typedef struct reception {
    const api_options *options;
    bool is_public;
} reception;

enum MHD_Result connection_on_request(void *context, struct MHD_Connection *connection, const char *path,
                                      const char *method, const char *version, const char *upload, size_t *upload_size,
                                      void **state);
void connection_on_completed(void *context, struct MHD_Connection *connection, void **state,
                             enum MHD_RequestTerminationCode why);
