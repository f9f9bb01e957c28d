/* What is served at each path. */
#pragma once

#include "api/exchange.h"

typedef struct route {
    const char *path; /* one that ends with a star takes any rest */
    json_t *(*error_body)(const exchange *call);
    /* Either a POST that goes to a model, */
    const dialect *speech;
    /* or a GET that writes `out` itself. */
    hearth_status (*get)(exchange *call);
    const char *content_type; /* default JSON */
    bool needs_no_key;
} route;

/* An unknown path gets a route with only an error_body. */
const route *route_at(const char *path);

extern const dialect openai_chat, openai_completions, openai_responses;
extern const dialect anthropic_messages, anthropic_count_tokens;
extern const dialect ollama_chat, ollama_generate, ollama_show;

json_t *openai_error(const exchange *call);
json_t *anthropic_error(const exchange *call);
json_t *ollama_error(const exchange *call);

hearth_status openai_models(exchange *call);
hearth_status openai_model(exchange *call);
hearth_status ollama_tags(exchange *call);
hearth_status ollama_ps(exchange *call);
hearth_status ollama_version(exchange *call);
