#include "package.h"

#include "base/file.h"
#include "base/text.h"
#include "base/utf8.h"

#include <ctype.h>
#include <stdio.h>

/* Strictly, because the runtime parses the file again and must not find what the checks here did not see. */
static hearth_status read_config(package *files, hearth_error *error) {
    if (!folder_has(files->folder.path, PACKAGE_CONFIG))
        return FAIL(error, HEARTH_BAD_MODEL,
                    "%s has an ONNX graph but no " PACKAGE_CONFIG ", so it was not made for ONNX Runtime GenAI; "
                    "run `hearth model build NAME --format onnx`",
                    files->folder.path);
    const char *path;
    buffer text = {0};
    json_error_t fault;
    TRY(folder_require(&files->folder, PACKAGE_CONFIG, &path, error));
    hearth_status status = file_read(path, MIB, &text, error);
    if (status == HEARTH_OK && utf8_bom_size(buffer_text(&text), text.size))
        status = FAIL(error, HEARTH_BAD_MODEL,
                      "%s starts with a byte order mark, which ONNX Runtime cannot read; save it as plain UTF-8", path);
    if (status == HEARTH_OK &&
        !(files->config = json_loadb(buffer_text(&text), text.size, JSON_REJECT_DUPLICATES, &fault)))
        status = FAIL(error, HEARTH_BAD_MODEL, "%s is damaged at line %d: %s; pull or build the model again", path,
                      fault.line, fault.text);
    buffer_free(&text);
    return status;
}

static hearth_status check_kind(const package *files, hearth_error *error) {
    static const struct {
        const char *part, *kind;
    } others[] = {{"vision", "a vision-language"},
                  {"speech", "a speech"},
                  {"encoder", "an encoder-decoder"},
                  {"embedding", "a multimodal"},
                  {"draft", "a two-part speculative"}};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (json_object_get(files->model, others[i].part))
            return folder_refuse_modality(&files->folder, others[i].kind, error);
    if (json_object_get(json_object_get(files->decoder, "inputs"), "block_table"))
        return FAIL(error, HEARTH_UNSUPPORTED,
                    "%s was built for paged attention, which Hearth does not run; build it without use_paged_attention",
                    files->folder.path);
    return HEARTH_OK;
}

static uint64_t count_at(const json_t *object, const char *key) {
    int64_t count = json_integer_at(object, key, 0);
    return count > 0 && count <= INT32_MAX ? (uint64_t)count : 0;
}

static hearth_status read_shape(package *files, model_shape *shape, hearth_error *error) {
    *shape = (model_shape){.layers = count_at(files->decoder, "num_hidden_layers"),
                           .kv_heads = count_at(files->decoder, "num_key_value_heads"),
                           .head_size = count_at(files->decoder, "head_size"),
                           .vocabulary = count_at(files->model, "vocab_size"),
                           .context = count_at(files->model, "context_length")};
    if (!shape->layers || !shape->vocabulary || !shape->context)
        return FAIL(error, HEARTH_BAD_MODEL,
                    "the " PACKAGE_CONFIG " in %s lacks the layers, vocab_size or context_length of a decoder; "
                    "pull or build the model again",
                    files->folder.path);
    uint64_t trained = folder_shape(&files->folder).context;
    shape->context = trained ? MIN(trained, shape->context) : shape->context;
    files->vocab_size = (uint32_t)shape->vocabulary;
    return HEARTH_OK;
}

/* A pipeline is a list of objects, each with its stages by name. */
static hearth_status read_graphs(package *files, graph_facts *graphs, hearth_error *error) {
    const json_t *pipeline = json_object_get(files->decoder, "pipeline");
    files->is_pipeline = json_array_size(pipeline) > 0;
    if (!files->is_pipeline)
        return graph_read(&files->folder, json_text_at(files->decoder, "filename", "model.onnx"), graphs, error);
    for (size_t i = 0; i < json_array_size(pipeline); i++) {
        const char *name;
        json_t *stage;
        json_object_foreach (json_array_get(pipeline, i), name, stage)
            TRY(graph_read(&files->folder, json_text_at(stage, "filename", name), graphs, error));
    }
    return HEARTH_OK;
}

/* The first entry of any session's provider_options: an object with the provider's name as its one key. */
static json_t *find_provider(json_t *value) {
    json_t *found = json_array_get(json_object_get(value, "provider_options"), 0), *member;
    const char *key;
    json_object_foreach (value, key, member)
        found = found ? found : find_provider(member);
    for (size_t i = 0; !found && i < json_array_size(value); i++)
        found = find_provider(json_array_get(value, i));
    return found;
}

static void read_provider(package *files) {
    void *entry = json_object_iter(find_provider(files->config));
    if (!entry)
        return;
    const char *type = json_text_at(json_object_iter_value(entry), "device_type", "CPU");
    const char *provider = json_object_iter_key(entry);
    files->built_for = text_equals(type, "CPU") ? xstrdup(provider) : xformat("%s:%.3s", provider, type);
    files->has_one_sequence = text_equals(json_text_at(json_object_iter_value(entry), "enable_causallm", ""), "True");
}

static void fill_facts(package *files, const model_shape *shape, const graph_facts *graphs) {
    hearth_model_facts *facts = &files->facts;
    size_t kv_size = graphs->kv_element_size ? graphs->kv_element_size : 2;
    snprintf(facts->kv_type, sizeof facts->kv_type, "%s", kv_size == 4 ? "f32" : kv_size == 2 ? "f16" : "int8");
    snprintf(facts->family, sizeof facts->family, "%s", json_text_at(files->model, "type", "unknown"));
    if (graphs->weight_bits)
        snprintf(facts->weights, sizeof facts->weights, "int%u", graphs->weight_bits);
    else
        snprintf(facts->weights, sizeof facts->weights, "%s", facts->kv_type);
    facts->parameters = folder_parameters(&files->folder);
    facts->weight_bytes = graphs->bytes;
    folder_estimate(shape, kv_size, facts);
}

hearth_status package_open(const char *path, const char *kv_type, package *files, hearth_error *error) {
    *files = (package){0};
    TRY(folder_open(path, &files->folder, error));
    TRY(read_config(files, error));
    files->model = json_object_get(files->config, "model");
    files->decoder = json_object_get(files->model, "decoder");
    files->is_windowed = json_object_get(files->decoder, "sliding_window") != NULL;
    read_provider(files);
    TRY(check_kind(files, error));
    model_shape shape;
    graph_facts graphs = {0};
    TRY(read_shape(files, &shape, error));
    TRY(read_graphs(files, &graphs, error));
    fill_facts(files, &shape, &graphs);
    if (!text_equals(kv_type, "f16") && !text_equals(kv_type, files->facts.kv_type))
        return FAIL(
            error, HEARTH_UNSUPPORTED,
            "an ONNX model's KV type is fixed when it is built, and this one's is %s, not %s; leave kv_type out",
            files->facts.kv_type, kv_type);
    return HEARTH_OK;
}

void package_close(package *files) {
    folder_close(&files->folder);
    json_decref(files->config);
    free(files->built_for);
}

/* Providers add options faster than any list of safe ones could follow, so this goes by what a setting looks like. */
static bool names_a_file(const char *key, const char *value) {
    static const char *const signs[] = {"libra",  "_lib",    "path", "dir",   "folder",    "file",
                                        "profil", "package", "dump", "load_", "ep.context"};
    char *lower = xstrdup(key);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    bool has_sign = false;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        has_sign |= strstr(lower, signs[i]) != NULL;
    free(lower);
    return has_sign || strpbrk(value, "/\\{") || strstr(value, ".so") || strstr(value, ".dll");
}

/* The key of the first such setting under a session's or a run's options, or NULL. */
static const char *find_file_setting(const char *key, json_t *value, bool in_options) {
    in_options |= text_equals(key, "session_options") || text_equals(key, "run_options");
    if (json_is_string(value))
        return (in_options || text_equals(key, "tokenizer_dir")) && names_a_file(key, json_string_value(value)) ? key
                                                                                                                : NULL;
    const char *found = NULL, *member_key;
    json_t *member;
    json_object_foreach (value, member_key, member)
        found = found ? found : find_file_setting(member_key, member, in_options);
    for (size_t i = 0; !found && i < json_array_size(value); i++)
        found = find_file_setting(key, json_array_get(value, i), in_options);
    return found;
}

hearth_status package_check_harmless(const package *files, hearth_error *error) {
    const char *key = find_file_setting("", files->config, false);
    if (key)
        return FAIL(error, HEARTH_DENIED,
                    "the " PACKAGE_CONFIG " in %s sets \"%s\", which can load code or touch other files; remove it, or "
                    "set the engine option \"trust_folder\" if you trust where the model came from",
                    files->folder.path, key);
    return HEARTH_OK;
}
