#include "models/offers.h"

#include "base/path.h"

#include <ctype.h>
#include <stdio.h>

#define UNSTATED_WEIGHTS "prebuilt"
#define PART_MARK_SIZE (sizeof "-00001-of-00002.gguf" - 1)

/* One prebuilt model, known by its GGUF file or by its folder's marker. */
typedef struct offer {
    const hub_file *key;
    const model_format *format;
    char weights[NAME_LIMIT];
    bool is_for_cpu;
} offer;

static bool has_suffix(const char *name, const char *const *suffixes) {
    while (*suffixes && !text_ends_with(name, *suffixes))
        suffixes++;
    return *suffixes != NULL;
}

bool is_source_file(const char *name) {
    static const char *const suffixes[] = {".safetensors", ".json", ".txt", ".model", ".jinja", ".tiktoken", NULL};
    return name[0] != '.' && has_suffix(name, suffixes) && !text_starts_with(name, "consolidated");
}

bool offers_source(const hub_listing *listing, hub_choice *files) {
    bool has_weights = false;
    for (size_t i = 0; i < listing->files.count; i++) {
        const hub_file *file = &listing->files.items[i];
        if (strchr(file->path, '/') || !is_source_file(file->path))
            continue;
        has_weights |= text_ends_with(file->path, ".safetensors");
        LIST_PUSH(files, file);
    }
    return has_weights;
}

/* Where "-00001-of-00002.gguf" starts in the name of a split model's part, else NULL. */
static const char *part_mark(const char *path) {
    size_t size = strlen(path);
    const char *mark = size > PART_MARK_SIZE ? path + size - PART_MARK_SIZE : "";
    return text_starts_with(mark, "-0") && text_starts_with(mark + strlen("-00001"), "-of-") ? mark : NULL;
}

static bool names_weights(const char *word) {
    static const char *const starts[] = {"q", "iq", "tq", "f", "bf", "fp", "int", "mxfp"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(word, starts[i]) && isdigit((unsigned char)word[strlen(starts[i])]))
            return true;
    return false;
}

/* The last word of the text that names weights, such as "q4_k_m" or "int4". */
static void find_weights(const char *text, const model_format *format, char weights[NAME_LIMIT]) {
    char *lowered = name_lowered(text);
    snprintf(weights, NAME_LIMIT, UNSTATED_WEIGHTS);
    for (char *word = lowered; *word;) {
        bool is_weights = names_weights(word);
        size_t size = strcspn(word, is_weights && !format->marker ? "-./" : "-./_");
        if (is_weights)
            snprintf(weights, NAME_LIMIT, "%.*s", (int)size, word);
        word += size + (word[size] != '\0');
    }
    if (!name_is_plain(weights))
        snprintf(weights, NAME_LIMIT, UNSTATED_WEIGHTS);
    if (!format->marker && text_equals(weights, "fp16"))
        snprintf(weights, NAME_LIMIT, "f16");
    free(lowered);
}

static bool opens_model(const char *path, const model_format *format) {
    if (format->marker)
        return text_equals(path_name(path), format->marker);
    const char *mark = part_mark(path);
    return text_ends_with(path, ".gguf") && !strstr(path, "mmproj") && !text_ends_with(path, "imatrix.gguf") &&
           (!mark || text_starts_with(mark, "-00001"));
}

static bool read_offer(const hub_listing *listing, const hub_file *file, offer *found) {
    const model_format *format = model_formats;
    while (format->name && !opens_model(file->path, format))
        format++;
    if (!format->name)
        return false;
    *found = (offer){.key = file, .format = format, .is_for_cpu = strstr(file->path, "cpu") != NULL};
    char *text = path_join(listing->repository, file->path);
    find_weights(text, format, found->weights);
    free(text);
    return true;
}

static bool is_in_folder(const char *path, const char *folder) {
    char *parent = path_parent(path);
    size_t size = strlen(parent);
    bool inside = text_starts_with(folder, parent) && folder[size + strspn(folder + size, "/")] == '\0';
    free(parent);
    return inside;
}

static bool is_better(const offer *a, const offer *b) {
    if (a->format != b->format)
        return a->format < b->format;
    if (a->is_for_cpu != b->is_for_cpu)
        return a->is_for_cpu;
    size_t a_rank = weights_rank(a->format, a->weights), b_rank = weights_rank(b->format, b->weights);
    if (a_rank != b_rank)
        return a_rank < b_rank;
    return strlen(a->key->path) < strlen(b->key->path); /* a whole file before its parts */
}

static bool goes_with(const offer *model, const char *path) {
    static const char *const foreign[] = {".safetensors", ".gguf", ".py", ".pt", ".pth", NULL};
    const char *key = model->key->path, *name = path_name(path), *mark = part_mark(key);
    if (!model->format->marker)
        return mark && strlen(path) == strlen(key) && part_mark(path) &&
               strncmp(path, key, (size_t)(mark - key)) == 0 && text_ends_with(path, mark + strlen("-00001"));
    return name - path == path_name(key) - key && strncmp(path, key, (size_t)(name - path)) == 0 && name[0] != '.' &&
           !has_suffix(name, foreign) && !text_starts_with(name, "pytorch_model");
}

static void take_offer(const hub_listing *listing, const offer *best, prebuilt *chosen) {
    *chosen = (prebuilt){.format = best->format};
    memcpy(chosen->weights, best->weights, sizeof chosen->weights);
    LIST_PUSH(&chosen->files, best->key);
    for (size_t i = 0; i < listing->files.count; i++) {
        const hub_file *file = &listing->files.items[i];
        if (!text_equals(file->path, best->key->path) && goes_with(best, file->path))
            LIST_PUSH(&chosen->files, file);
    }
}

hearth_status offers_prebuilt(const hub_listing *listing, const model_spec *spec, const char *folder, prebuilt *chosen,
                              hearth_error *error) {
    offer best = {0}, next;
    buffer others = {0};
    for (size_t i = 0; i < listing->files.count; i++) {
        if (!read_offer(listing, &listing->files.items[i], &next))
            continue;
        if ((spec->format && spec->format != next.format) || (folder && !is_in_folder(next.key->path, folder)) ||
            (spec->weights[0] && !text_equals(spec->weights, next.weights)))
            buffer_format(&others, ", %s:%s", next.format->name, next.weights);
        else if (!best.key || is_better(&next, &best))
            best = next;
    }
    hearth_status status = HEARTH_OK;
    if (best.key)
        take_offer(listing, &best, chosen);
    else if (others.size > 0)
        status = FAIL(error, HEARTH_NOT_FOUND, "%s has no such model; it has %s", listing->repository, others.data + 2);
    else
        status = FAIL(error, HEARTH_NOT_FOUND, "%s has no GGUF, OpenVINO, ONNX Runtime GenAI or safetensors model",
                      listing->repository);
    buffer_free(&others);
    return status;
}
