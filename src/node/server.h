/* The node's life, from listening to its last worker's exit. */
#pragma once

#include "node/client.h"

/* Takes over the lock from node_lock. */
hearth_status node_serve(int lock, bool foreground, node_tick_fn tick, void *context, hearth_error *error);
/* The background node. It returns at once if another node runs. */
hearth_status node_run_background(bool (*interrupted)(void), hearth_error *error);
