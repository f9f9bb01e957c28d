/* How the CLI and the HTTP API reach the node. Every call here is safe from many threads at once.
 *
 * A request is a JSON object with an "op". The ops that need a model also take "target" {model, profile, device, ctx,
 * threads, kv_type}, each optional and with paths absolute. They run in that model's worker, in order of arrival, and
 * their results gain "plan". Their other keys stand beside "op", and their events and results are the callee's:
 *
 *   reply     the request of chat/reply.h
 *   count     the same request; only makes the prompt: {"prompt_tokens", "context"}
 *   ask, explain, warm    the requests of workspace/ask.h. After ask and warm the node keeps that workspace warm.
 *   describe  loads the model: {"profile", "capabilities", "chat_template", "can_reason", "can_fill_in"}
 *
 * While such a request waits, the node adds the events {"type": "queued", "ahead": N} and {"type": "loading", "model"}.
 * Ignore event types that you do not know. These ops never start a node:
 *
 *   status    what `hearth node status --json` prints; "running" is false without a node
 *   forget    {"owner"}: drops that owner's state from every worker and from the store
 *   stop      cancels what runs, and returns once state is on disk: {"stopped": whether there was a node} */
#pragma once

#include "base/json.h"

/* Past these a request is refused, with HEARTH_TOO_LARGE and HEARTH_BUSY. */
#define NODE_MAX_MESSAGE (64 * MIB)
#define NODE_MAX_REQUESTS 256

/* Called on the caller's thread with each event, which it must not keep without json_incref, and with NULL about
 * every 100 ms. Returning false cancels the request. */
typedef bool (*node_event_fn)(const json_t *event, void *context);

/* Starts the node if none runs, and replaces an older one. `on_event` and `result` may be NULL. */
hearth_status node_call(const json_t *request, node_event_fn on_event, void *context, json_t **result,
                        hearth_error *error);
/* The same for a caller that wants no events. */
hearth_status node_call_until(const json_t *request, bool (*interrupted)(void), json_t **result, hearth_error *error);

/* Called as soon as the node takes requests, then about every 100 ms, on the node's thread: so it must not wait for
 * node_call. Returning false stops the node. */
typedef bool (*node_tick_fn)(void *context);

/* Runs the node on this thread until `tick` or a "stop" ends it; it does not end when idle. A background node hands
 * over and finishes what it runs. HEARTH_BUSY if another runs in the foreground. Other threads use node_call as usual;
 * once the node is ending, their calls fail and start no other. */
hearth_status node_run_foreground(node_tick_fn tick, void *context, hearth_error *error);
