#include "api/routes.h"

#include "api/metrics.h"

static hearth_status health(exchange *call) {
    write_line(call, json_pack("{s:s, s:s}", "status", "ok", "version", HEARTH_VERSION));
    return HEARTH_OK;
}

static const route routes[] = {
    {"/v1/chat/completions", openai_error, .speech = &openai_chat},
    {"/v1/completions", openai_error, .speech = &openai_completions},
    {"/v1/responses", openai_error, .speech = &openai_responses},
    {"/v1/models", openai_error, .get = openai_models},
    {"/v1/models/*", openai_error, .get = openai_model},
    {"/v1/messages", anthropic_error, .speech = &anthropic_messages},
    {"/v1/messages/count_tokens", anthropic_error, .speech = &anthropic_count_tokens},
    {"/api/chat", ollama_error, .speech = &ollama_chat},
    {"/api/generate", ollama_error, .speech = &ollama_generate},
    {"/api/show", ollama_error, .speech = &ollama_show},
    {"/api/tags", ollama_error, .get = ollama_tags},
    {"/api/ps", ollama_error, .get = ollama_ps},
    {"/api/version", ollama_error, .get = ollama_version},
    {"/metrics", openai_error, .get = metrics_write, .content_type = "text/plain; version=0.0.4; charset=utf-8"},
    {"/health", openai_error, .get = health, .needs_no_key = true},
    {"/", openai_error, .get = health, .needs_no_key = true},
    {"/v1/messages/*", anthropic_error, .get = NULL},
    {"/api/*", ollama_error, .get = NULL},
    {"*", openai_error, .get = NULL},
};

static bool matches(const char *pattern, const char *path) {
    return text_ends_with(pattern, "*") ? strncmp(pattern, path, strlen(pattern) - 1) == 0 : text_equals(pattern, path);
}

const route *route_at(const char *path) {
    const route *found = routes;
    while (!matches(found->path, path))
        found++;
    return found;
}
