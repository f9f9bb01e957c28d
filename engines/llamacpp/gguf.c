/* What a GGUF file says of itself. */
#include "llamacpp.h"

#include "base/file.h"
#include "matmul/hook.h"

#include <gguf.h>
#include <stdio.h>
#include <strings.h>

/* Graph buffers, the vocabulary and the libraries, as measured on models of 0.1B to 7B. */
#define FIXED_WORKING_BYTES (160 * MIB)

bool gguf_recognizes(const char *path) {
    uv_file file = -1;
    uint64_t size = 0;
    char magic[4] = "";
    if (file_open(path, &file, &size, NULL) == HEARTH_OK) {
        file_read_at(file, magic, sizeof magic, 0);
        file_close(file);
    }
    return memcmp(magic, GGUF_MAGIC, sizeof magic) == 0 || text_ends_with(path, ".gguf");
}

hearth_status kv_type_named(const char *name, enum ggml_type *type, hearth_error *error) {
    static const enum ggml_type types[] = {GGML_TYPE_F16, GGML_TYPE_Q8_0, GGML_TYPE_Q4_0};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        *type = types[i];
        if (strcasecmp(name, ggml_type_name(*type)) == 0)
            return HEARTH_OK;
    }
    return FAIL(error, HEARTH_UNSUPPORTED, "llama.cpp has no KV type \"%s\"; choose f16, q8_0 or q4_0", name);
}

static int64_t key_of_type(const struct gguf_context *file, const char *key, enum gguf_type type) {
    int64_t index = gguf_find_key(file, key);
    return index >= 0 && gguf_get_kv_type(file, index) == type ? index : -1;
}

static const char *text_at(const struct gguf_context *file, const char *key, const char *otherwise) {
    int64_t index = key_of_type(file, key, GGUF_TYPE_STRING);
    return index < 0 ? otherwise : gguf_get_val_str(file, index);
}

/* The value of FAMILY.NAME; of an array, which has one for each layer, the mean. */
static double size_at(const struct gguf_context *file, const char *family, const char *name, double otherwise) {
    char key[160];
    snprintf(key, sizeof key, "%s.%s", family, name);
    int64_t index = key_of_type(file, key, GGUF_TYPE_UINT32);
    if (index >= 0)
        return gguf_get_val_u32(file, index);
    index = key_of_type(file, key, GGUF_TYPE_ARRAY);
    if (index < 0 || gguf_get_arr_n(file, index) == 0 ||
        (gguf_get_arr_type(file, index) != GGUF_TYPE_UINT32 && gguf_get_arr_type(file, index) != GGUF_TYPE_INT32))
        return otherwise;
    const uint32_t *values = gguf_get_arr_data(file, index);
    double sum = 0;
    for (size_t i = 0; i < gguf_get_arr_n(file, index); i++)
        sum += values[i];
    return sum / (double)gguf_get_arr_n(file, index);
}

static hearth_status check_generates_text(const char *path, const struct gguf_context *file, const char *family,
                                          hearth_error *error) {
    char key[160];
    snprintf(key, sizeof key, "%s.attention.causal", family);
    int64_t causal = key_of_type(file, key, GGUF_TYPE_BOOL);
    const char *kind = NULL;
    if (text_equals(family, "clip"))
        kind = "an image or audio projector";
    else if (!text_equals(text_at(file, "general.type", "model"), "model"))
        kind = "an adapter or another companion file";
    else if ((causal >= 0 && !gguf_get_val_bool(file, causal)) || size_at(file, family, "pooling_type", 0) > 0)
        kind = "an embedding model";
    else if (gguf_find_key(file, "tokenizer.ggml.tokens") < 0)
        kind = "a model without a tokenizer";
    else if (gguf_get_n_tensors(file) == 0 && gguf_find_key(file, "split.count") < 0)
        kind = "a vocabulary without weights";
    return kind ? FAIL(error, HEARTH_BAD_MODEL, "%s is %s (%s), not a text model that generates; choose another", path,
                       kind, family)
                : HEARTH_OK;
}

/* Reads one file's header, checks that all its tensors are there, and adds them to the summary. */
static hearth_status read_part(const char *path, struct gguf_context **file, gguf_summary *summary,
                               hearth_error *error) {
    uv_file readable = -1;
    uint64_t size = 0;
    TRY(file_open(path, &readable, &size, error));
    file_close(readable);
    *file = gguf_init_from_file(path, (struct gguf_init_params){.no_alloc = true});
    if (!*file) {
        hearth_status status = runtime_failure(error, HEARTH_BAD_MODEL, "download it again");
        error_prefix(error, "%s is cut off, damaged or not a GGUF file", path);
        return status;
    }
    uint64_t needed = 0;
    for (int64_t i = 0; i < gguf_get_n_tensors(*file); i++) {
        const int64_t *shape = gguf_get_tensor_ne(*file, i);
        uint64_t bytes = gguf_get_tensor_size(*file, i);
        summary->facts.parameters += (uint64_t)(shape[0] * shape[1] * shape[2] * shape[3]);
        summary->facts.weight_bytes += bytes;
        summary->quantised_tensors += ggml_is_quantized(gguf_get_tensor_type(*file, i));
        summary->covered_tensors += matmul_hook_covers_weights(gguf_get_tensor_type(*file, i), shape);
        needed = MAX(needed, gguf_get_data_offset(*file) + gguf_get_tensor_offset(*file, i) + bytes);
    }
    if (needed > size)
        return FAIL_COUNTS(error, HEARTH_BAD_MODEL, needed, size, "%s is cut off: it has %s of %s; download it again",
                           path, size_text(size).text, size_text(needed).text);
    return HEARTH_OK;
}

static hearth_status read_other_parts(const char *path, const struct gguf_context *first, gguf_summary *summary,
                                      string_list *files, hearth_error *error) {
    int64_t index = key_of_type(first, "split.count", GGUF_TYPE_UINT16);
    int count = index < 0 ? 1 : gguf_get_val_u16(first, index);
    char prefix[4096];
    if (count > 1 && !llama_split_prefix(prefix, sizeof prefix, path, 0, count))
        return FAIL(error, HEARTH_BAD_MODEL, "%s is one of %d parts; name the first, which ends in -00001-of-%05d.gguf",
                    path, count, count);
    for (int part = 1; part < count; part++) {
        char name[sizeof prefix];
        struct gguf_context *file = NULL;
        llama_split_path(name, sizeof name, prefix, part, count);
        hearth_status status = read_part(name, &file, summary, error);
        gguf_free(file);
        TRY(status);
        LIST_PUSH(files, xstrdup(name));
    }
    return HEARTH_OK;
}

/* llama.cpp says "Q4_K - Medium" where file names say Q4_K_M. */
static void name_weights(const struct gguf_context *file, hearth_model_facts *facts) {
    const char *name = llama_ftype_name((enum llama_ftype)size_at(file, "general", "file_type", 0));
    name += text_starts_with(name, "all ") ? strlen("all ") : 0;
    const char *mix = strstr(name, " - ");
    int stem = (int)strcspn(name, " ");
    if (mix && strchr("SML", mix[3]))
        snprintf(facts->weights, sizeof facts->weights, "%.*s_%c", stem, name, mix[3]);
    else
        snprintf(facts->weights, sizeof facts->weights, "%.*s", stem, name);
}

static void read_shape(const struct gguf_context *file, enum ggml_type kv_type, hearth_model_facts *facts) {
    const char *family = facts->family;
    double heads = size_at(file, family, "attention.head_count", 0);
    double head_size = heads > 0 ? size_at(file, family, "embedding_length", 0) / heads : 0;
    double values = size_at(file, family, "block_count", 0) * size_at(file, family, "attention.head_count_kv", heads) *
                    (size_at(file, family, "attention.key_length", head_size) +
                     size_at(file, family, "attention.value_length", head_size));
    double bytes = values * (double)ggml_type_size(kv_type) / (double)ggml_blck_size(kv_type);
    facts->kv_bytes_per_token = (uint64_t)(MIN(bytes, (double)GIB) + 0.5);
    facts->trained_context = (uint32_t)size_at(file, family, "context_length", 0);
    facts->working_bytes = FIXED_WORKING_BYTES + facts->weight_bytes / 16;
}

static hearth_status summarise(const char *path, const char *kv_type, gguf_summary *summary, string_list *files,
                               hearth_error *error) {
    enum ggml_type type = GGML_TYPE_F16;
    struct gguf_context *file = NULL;
    hearth_model_facts *facts = &summary->facts;
    TRY(kv_type_named(kv_type, &type, error));
    hearth_status status = read_part(path, &file, summary, error);
    if (status == HEARTH_OK)
        status = read_other_parts(path, file, summary, files, error);
    if (status == HEARTH_OK) {
        snprintf(facts->family, sizeof facts->family, "%s", text_at(file, "general.architecture", "unknown"));
        status = check_generates_text(path, file, facts->family, error);
    }
    if (status == HEARTH_OK) {
        name_weights(file, facts);
        snprintf(facts->kv_type, sizeof facts->kv_type, "%s", kv_type);
        read_shape(file, type, facts);
    }
    gguf_free(file);
    return status;
}

hearth_status gguf_inspect(const char *path, const char *kv_type, gguf_summary *summary, string_list *files,
                           hearth_error *error) {
    /* A header holds the whole vocabulary, and one load asks for it three times. */
    static _Thread_local struct {
        digest stamp;
        gguf_summary summary;
    } last;
    TRY(runtime_start(error));
    LIST_PUSH(files, xstrdup(path));
    file_info info = file_stat(path);
    digest stamp = file_stamp(&info);
    if (digest_equals(last.stamp, stamp) && text_equals(last.summary.facts.kv_type, kv_type)) {
        *summary = last.summary;
        return HEARTH_OK;
    }
    *summary = (gguf_summary){0};
    TRY(summarise(path, kv_type, summary, files, error));
    if (files->count == 1) {
        last.stamp = stamp;
        last.summary = *summary;
    }
    return HEARTH_OK;
}
