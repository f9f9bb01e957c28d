/* What a worker can do with its model. To add an op, write its function and add a row to the table in ops.c. */
#pragma once

#include "node/channel.h"

typedef struct worker {
    channel channel;
    hearth_model *model;
    hearth_session *session;
    json_t *last_turn;     /* {"request", "result"}, until it is replayed */
    json_t *warm_requests; /* by root, oldest first: what to warm each workspace with */
    json_t *watch;         /* a root that the node has not been told to watch yet */
} worker;

typedef struct worker_op {
    const char *name;
    hearth_status (*run)(worker *self, json_t *request, json_t **result, hearth_error *error);
    bool for_clients; /* else only the node asks for it */
    bool counted;     /* its "usage" goes into the hit rates */
} worker_op;

/* NULL for an unknown name. */
const worker_op *worker_op_named(const char *name);
