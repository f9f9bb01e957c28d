/* Runs an exchange's request on a thread of its own, and keeps the answer's bytes until the connection takes them.
 * So a slow reader holds up neither the node nor the model. From start to end the exchange belongs to the relay. */
#pragma once

#include "api/routes.h"

#include <uv.h>

typedef struct relay relay;

/* `socket` is only watched, to cancel when the client leaves. */
hearth_status relay_start(exchange *call, const route *way, uv_os_sock_t socket, relay **started);
/* Waits for the first bytes. If the answer is already whole, moves it to `whole` and returns its HTTP status.
 * Otherwise returns 0: the status is 200, and relay_read gives the rest. */
unsigned relay_await(relay *self, buffer *whole);

enum { RELAY_ENDED = -1, RELAY_BROKEN = -2 };
/* Waits for more bytes, and returns their count or one of the above. */
ptrdiff_t relay_read(relay *self, char *data, size_t capacity);
/* Cancels the request if it still runs. */
void relay_end(relay *self);
