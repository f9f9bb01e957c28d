#include "api/guard.h"

#include <strings.h>

bool address_is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == 127;
}

static bool is_listed(const char *list, const char *name) {
    for (size_t size = 0; list && *(list += strspn(list, ", ")); list += size) {
        size = strcspn(list, ", ");
        if (size == strlen(name) && strncasecmp(list, name, size) == 0)
            return true;
    }
    return false;
}

/* Without its port and brackets; NULL if the header is malformed. */
static char *host_name(const char *host) {
    bool bracketed = *host == '[';
    size_t size = strcspn(host + bracketed, bracketed ? "]" : ":");
    const char *rest = host + bracketed + size;
    if (size == 0 || (bracketed && *rest++ != ']'))
        return NULL;
    if (*rest == ':')
        rest += 1 + strspn(rest + 1, "0123456789");
    return *rest ? NULL : xmemdup(host + bracketed, size);
}

static bool is_own_name(const api_options *options, bool is_public, const char *name) {
    struct sockaddr_in6 address = {0};
    if (is_listed("localhost", name) || is_listed(options->host, name) || is_listed(options->allowed_hosts, name))
        return true;
    /* No page can rebind a numeric address. */
    if (uv_ip4_addr(name, 0, (struct sockaddr_in *)&address) == 0 || uv_ip6_addr(name, 0, &address) == 0)
        return is_public || address_is_loopback((struct sockaddr *)&address);
    char machine[UV_MAXHOSTNAMESIZE];
    size_t size = sizeof machine;
    return is_public && uv_os_gethostname(machine, &size) == 0 && is_listed(machine, name);
}

hearth_status guard_place(exchange *call, bool is_public, const char *host, const char *origin) {
    char *name = host ? host_name(host) : NULL;
    bool known = name && is_own_name(call->options, is_public, name);
    free(name);
    if (!known)
        return FAIL(&call->error, HEARTH_DENIED, "the Host \"%.200s\" is refused; see `hearth serve --allow-host`",
                    host ? host : "");
    if (origin && !is_listed(call->options->allowed_origins, origin) &&
        !(text_starts_with(origin, "http://") && text_equals(origin + strlen("http://"), host)))
        return FAIL(&call->error, HEARTH_DENIED, "the Origin \"%.200s\" is refused; see `hearth serve --allow-origin`",
                    origin);
    return HEARTH_OK;
}

/* Takes the same time wherever the first difference lies. */
static bool is_key(const char *offered, const char *key) {
    if (!offered || strlen(offered) != strlen(key))
        return false;
    volatile char difference = 0;
    for (size_t i = 0; key[i]; i++)
        difference |= offered[i] ^ key[i];
    return difference == 0;
}

hearth_status guard_key(exchange *call, const char *authorization, const char *api_key) {
    static const char scheme[] = "Bearer ";
    const char *key = call->options->key;
    bool is_bearer = authorization && strncasecmp(authorization, scheme, strlen(scheme)) == 0;
    if (!key || is_key(api_key, key) || (is_bearer && is_key(authorization + strlen(scheme), key)))
        return HEARTH_OK;
    call->faulty_field = "Authorization";
    return FAIL(&call->error, HEARTH_DENIED,
                "the API key is missing or wrong; send it as \"Authorization: Bearer KEY\" or \"x-api-key: KEY\"");
}
