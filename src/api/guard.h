/* Who may call. A web page can reach a loopback port, directly or by rebinding its own name to it. */
#pragma once

#include "api/exchange.h"

bool address_is_loopback(const struct sockaddr *address);

/* Each header is NULL when it is absent. `is_public` says that the server listens beyond loopback. */
hearth_status guard_place(exchange *call, bool is_public, const char *host, const char *origin);
hearth_status guard_key(exchange *call, const char *authorization, const char *api_key);
