/* The process that holds one model and one session, and does one task at a time for the node. */
#pragma once

#include "base/error.h"

/* The most workspaces that are kept warm. */
#define MAX_WATCHES 8

/* Serves the node until told to exit, the node is gone or it is interrupted; then flushes the store. */
hearth_status worker_run(bool (*interrupted)(void), hearth_error *error);
/* Whether a client may ask for this op. */
bool worker_offers(const char *op);
