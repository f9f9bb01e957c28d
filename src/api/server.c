#include "api/server.h"

#include "api/bounds.h"
#include "api/connection.h"
#include "api/guard.h"
#include "api/metrics.h"
#include "models/models.h"
#include "silicon/profile.h"

#include <ctype.h>

#define FAREWELL_MS 1000

struct api_server {
    reception desk;
    struct sockaddr_storage address;
    struct MHD_Daemon *daemon;
    char *url;
};

static hearth_status find_address(const api_options *options, struct sockaddr_storage *address, hearth_error *error) {
    uv_loop_t loop;
    uv_getaddrinfo_t lookup = {0};
    int code = uv_loop_init(&loop);
    if (code == 0) {
        char *port = xformat("%u", options->port);
        code =
            uv_getaddrinfo(&loop, &lookup, NULL, options->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM});
        uv_loop_close(&loop);
        free(port);
    }
    if (code != 0)
        return FAIL_SYSTEM(error, code, "cannot find the address of \"%s\"", options->host);
    /* Where a name has both kinds, more clients reach IPv4. */
    const struct addrinfo *best = lookup.addrinfo;
    for (const struct addrinfo *each = best->ai_next; each && best->ai_family != AF_INET; each = each->ai_next)
        if (each->ai_family == AF_INET)
            best = each;
    memcpy(address, best->ai_addr, best->ai_addrlen);
    uv_freeaddrinfo(lookup.addrinfo);
    return HEARTH_OK;
}

static hearth_status check_model(const char *model, hearth_error *error) {
    model_artifact found = {0};
    hearth_status status = model ? models_resolve(model, &found, error) : HEARTH_OK;
    model_artifact_free(&found);
    return status;
}

static hearth_status check_profile(const char *id, hearth_error *error) {
    json_t *profile = NULL;
    hearth_status status = id ? profile_load(id, &profile, error) : HEARTH_OK;
    json_decref(profile);
    return status;
}

/* No client could send such a key, as one read from a file with its line ending. */
static hearth_status check_key(const char *key, hearth_error *error) {
    for (; key && *key; key++)
        if (!isgraph((unsigned char)*key))
            return FAIL(error, HEARTH_INVALID, "HEARTH_API_KEY must be ASCII, without spaces or a line ending");
    return HEARTH_OK;
}

hearth_status api_open(const api_options *options, api_server **server, hearth_error *error) {
    struct sockaddr_storage address = {0};
    TRY(find_address(options, &address, error));
    bool is_public = !address_is_loopback((struct sockaddr *)&address);
    if (is_public && !options->key)
        return FAIL(error, HEARTH_DENIED, "other machines can reach %s, so it needs an API key; set HEARTH_API_KEY",
                    options->host);
    TRY(check_key(options->key, error));
    TRY(check_model(json_text_at(options->target, "model", NULL), error));
    TRY(check_profile(json_text_at(options->target, "profile", NULL), error));
    *server = xcalloc(1, sizeof **server);
    **server = (api_server){.desk = {.options = options, .is_public = is_public}, .address = address};
    return HEARTH_OK;
}

/* libmicrohttpd does not keep the reason on every system, so this fails in the same way again. */
static int why_not_listening(const struct sockaddr_storage *address) {
    uv_loop_t loop;
    uv_tcp_t listener;
    int code = uv_loop_init(&loop);
    if (code != 0)
        return code;
    uv_tcp_init(&loop, &listener);
    if ((code = uv_tcp_bind(&listener, (const struct sockaddr *)address, 0)) == 0)
        code = uv_listen((uv_stream_t *)&listener, 1, NULL);
    uv_close((uv_handle_t *)&listener, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return code ? code : UV_EAGAIN;
}

hearth_status api_listen(api_server *server, hearth_error *error) {
    const api_options *options = server->desk.options;
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC;
    if (server->address.ss_family == AF_INET6)
        flags |= MHD_USE_DUAL_STACK;
    /* clang-format off */
    server->daemon = MHD_start_daemon(flags, options->port, NULL, NULL, connection_on_request, &server->desk,
        MHD_OPTION_SOCK_ADDR, &server->address,
        MHD_OPTION_NOTIFY_COMPLETED, connection_on_completed, NULL,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)API_MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)API_IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)(128 * KIB),
        MHD_OPTION_END);
    /* clang-format on */
    if (!server->daemon)
        return FAIL_SYSTEM(error, why_not_listening(&server->address), "cannot listen on port %u of %s", options->port,
                           options->host);
    unsigned port = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
    bool needs_brackets = strchr(options->host, ':') != NULL;
    server->url = xformat(needs_brackets ? "http://[%s]:%u" : "http://%s:%u", options->host, port);
    return HEARTH_OK;
}

const char *api_url(const api_server *server) { return server->url; }

void api_close(api_server *server) {
    /* Lets the requests that the node has just ended tell their clients so. */
    for (int waited = 0; waited < FAREWELL_MS && metrics_add_active(0) > 0; waited += 10)
        uv_sleep(10);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    free(server->url);
    free(server);
}
