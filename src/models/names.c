#include "models/names.h"

#include "base/path.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

/* Q4_0 and Q8_0 lead because their CPU kernels do not depend on batch shape, so every cached token is reusable. */
const model_format model_formats[] = {
    {"gguf", NULL, (const char *const[]){"q4_0", "q8_0", "q4_k_m", "q5_k_m", "q6_k", "f16", NULL}},
    {"openvino", "openvino_model.xml", (const char *const[]){"int4", "int8", "fp16", "fp32", NULL}},
    {"onnx", "genai_config.json", (const char *const[]){"int4", "fp32", NULL}},
    {0},
};

const model_format *format_named(const char *name) {
    for (const model_format *format = model_formats; format->name; format++)
        if (strcasecmp(format->name, name) == 0)
            return format;
    return NULL;
}

size_t weights_rank(const model_format *format, const char *weights) {
    size_t rank = 0;
    while (format->weights[rank] && !text_equals(format->weights[rank], weights))
        rank++;
    return rank;
}

static bool take_tag(const char *tag, model_spec *spec) {
    if (text_equals(tag, "latest"))
        return true;
    if (!spec->format && (spec->format = format_named(tag)))
        return true;
    if (spec->weights[0] || !name_is_plain(tag))
        return false;
    snprintf(spec->weights, sizeof spec->weights, "%s", tag);
    return true;
}

bool spec_parse(const char *text, model_spec *spec) {
    *spec = (model_spec){0};
    size_t size = strcspn(text, ":");
    if (size == 0 || size >= sizeof spec->name)
        return false;
    memcpy(spec->name, text, size);
    char *tags = name_lowered(text + size), *rest = NULL;
    bool valid = true;
    for (char *tag = strtok_r(tags, ":", &rest); tag && valid; tag = strtok_r(NULL, ":", &rest))
        valid = take_tag(tag, spec);
    free(tags);
    return valid;
}

static bool is_plain(char byte) { return isalnum((unsigned char)byte) || byte == '.' || byte == '_' || byte == '-'; }

bool name_is_plain(const char *name) {
    size_t size = 0;
    while (is_plain(name[size]))
        size++;
    return size > 0 && size < NAME_LIMIT && name[size] == '\0' && name[0] != '.';
}

char *name_lowered(const char *text) {
    char *lowered = xmemdup(text, strlen(text));
    for (char *at = lowered; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lowered;
}

char *name_of_source(const char *source) {
    char *name = name_lowered(path_name(source));
    for (char *at = name; *at; at++)
        if (!is_plain(*at))
            *at = '-';
    if (text_ends_with(name, "-gguf"))
        name[strlen(name) - strlen("-gguf")] = '\0';
    return name;
}
