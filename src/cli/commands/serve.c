#include "api/server.h"
#include "cli/command.h"
#include "node/client.h"

typedef struct serving {
    api_server *server;
    hearth_status status;
    hearth_error *error;
} serving;

/* Listening waits for the node, or an early request would start another in the background. */
static bool on_tick(void *context) {
    serving *self = context;
    if (!api_url(self->server) && (self->status = api_listen(self->server, self->error)) == HEARTH_OK) {
        cli_print("Listening on %s\n", api_url(self->server));
        (void)fflush(stdout);
    }
    return self->status == HEARTH_OK && !cli_interrupted();
}

static hearth_status run(cli_call *call, hearth_error *error) {
    int64_t port = json_integer_at(call->options, "port", API_DEFAULT_PORT);
    if (port < 0 || port > UINT16_MAX)
        return FAIL(error, HEARTH_INVALID, "--port must be from 0 to %d", UINT16_MAX);
    const char *key = getenv("HEARTH_API_KEY");
    api_options chosen = {
        .host = json_text_at(call->options, "host", "127.0.0.1"),
        .port = (uint16_t)port,
        .key = key && *key ? key : NULL,
        .allowed_hosts = json_text_at(call->options, "allow-host", NULL),
        .allowed_origins = json_text_at(call->options, "allow-origin", NULL),
        .any_model_name = json_flag_at(call->options, "any-model-name", false),
        .target = call->target,
        .generation = call->generation,
    };
    serving self = {.error = error};
    TRY(api_open(&chosen, &self.server, error));
    hearth_status status = node_run_foreground(on_tick, &self, error);
    api_close(self.server);
    return self.status == HEARTH_OK ? status : self.status;
}

static const cli_option options[] = {
    {"port", 0, CLI_COUNT, "N", "default 11435; 0 picks a free one"},
    {"host", 0, CLI_TEXT, "ADDRESS", "default 127.0.0.1; one beyond loopback needs HEARTH_API_KEY to be set"},
    {"allow-host", 0, CLI_TEXT, "NAME,...", "other names that clients call this machine by"},
    {"allow-origin", 0, CLI_TEXT, "URL,...", "web pages that may call the API"},
    {"any-model-name", 0, CLI_FLAG, NULL, "answer with the default model when a client names an unknown one"},
    {0},
};

const cli_command command_serve = {
    .name = "serve",
    .usage = "",
    .summary = "Run the node in the foreground, with the OpenAI, Anthropic and Ollama APIs",
    .shared = CLI_TARGET | CLI_GENERATION,
    .options = options,
    .run = run,
};
