#include "graph.h"

#include "base/file.h"
#include "base/os.h"
#include "base/path.h"
#include "base/text.h"

/* Field numbers of onnx.proto. */
enum { MODEL_GRAPH = 7, GRAPH_NODE = 1, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, NODE_ATTRIBUTE = 5 };
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_INTEGER = 3, ATTRIBUTE_STRING = 4, TENSOR_EXTERNAL_DATA = 13 };
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2, VALUE_NAME = 1, VALUE_TYPE = 2, TYPE_TENSOR = 1, TENSOR_TYPE_ELEMENT = 1 };
enum { ELEMENT_FLOAT = 1, ELEMENT_FLOAT16 = 10, ELEMENT_BFLOAT16 = 16 };
enum { WIRE_VARINT = 0, WIRE_64 = 1, WIRE_BYTES = 2, WIRE_32 = 5 };

#define MAX_NAME_SIZE 1024

typedef struct message {
    const char *data;
    size_t size;
} message;

typedef struct field {
    uint64_t number, integer;
    message bytes;
} field;

static bool take_varint(message *rest, uint64_t *value) {
    *value = 0;
    for (size_t i = 0; i < MIN(rest->size, 10); i++) {
        *value |= (uint64_t)(rest->data[i] & 0x7F) << (7 * i);
        if (!(rest->data[i] & 0x80)) {
            *rest = (message){rest->data + i + 1, rest->size - i - 1};
            return true;
        }
    }
    return false;
}

static bool take_field(message *rest, field *out) {
    uint64_t tag, size = 0;
    if (!take_varint(rest, &tag))
        return false;
    *out = (field){.number = tag >> 3};
    uint64_t wire = tag & 7;
    if (wire == WIRE_VARINT)
        return take_varint(rest, &out->integer);
    if (wire == WIRE_64 || wire == WIRE_32)
        size = wire == WIRE_64 ? 8 : 4;
    else if (wire != WIRE_BYTES || !take_varint(rest, &size))
        return false;
    if (size > rest->size)
        return false;
    out->bytes = (message){rest->data, size};
    *rest = (message){rest->data + size, rest->size - size};
    return true;
}

/* All zero when it is absent. */
static field field_of(message whole, uint64_t number) {
    for (field next; take_field(&whole, &next);)
        if (next.number == number)
            return next;
    return (field){0};
}

static bool spells(message bytes, const char *text) {
    return bytes.data && bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

static short_text text_of(message bytes) {
    short_text text = {0};
    if (bytes.data)
        memcpy(text.text, bytes.data, MIN(bytes.size, sizeof text.text - 1));
    return text;
}

/* `sizes` maps each data file to the bytes that it must have. */
static void need_data(json_t *sizes, message name, uint64_t end) {
    if (name.size > 0 && name.size <= MAX_NAME_SIZE &&
        end >= (uint64_t)json_integer_value(json_object_getn(sizes, name.data, name.size)))
        json_object_setn_new(sizes, name.data, name.size, json_integer((json_int_t)end));
}

static void read_initializer(message tensor, json_t *sizes) {
    message location = {0};
    uint64_t end = 0;
    for (field entry; take_field(&tensor, &entry);) {
        if (entry.number != TENSOR_EXTERNAL_DATA)
            continue;
        message key = field_of(entry.bytes, ENTRY_KEY).bytes, value = field_of(entry.bytes, ENTRY_VALUE).bytes;
        if (spells(key, "location"))
            location = value;
        else if (spells(key, "offset") || spells(key, "length"))
            end += strtoull(text_of(value).text, NULL, 10);
    }
    need_data(sizes, location, end);
}

static void read_node(message node, json_t *sizes, graph_facts *facts) {
    for (field attribute; take_field(&node, &attribute);) {
        if (attribute.number != NODE_ATTRIBUTE)
            continue;
        message name = field_of(attribute.bytes, ATTRIBUTE_NAME).bytes;
        if (spells(name, "bits") && !facts->weight_bits)
            facts->weight_bits = (unsigned)field_of(attribute.bytes, ATTRIBUTE_INTEGER).integer;
        /* A precompiled graph: a short value names its file, and a long one is the thing itself. */
        else if (spells(name, "ep_cache_context"))
            need_data(sizes, field_of(attribute.bytes, ATTRIBUTE_STRING).bytes, 0);
    }
}

static void read_input(message input, graph_facts *facts) {
    if (facts->kv_element_size || !text_starts_with(text_of(field_of(input, VALUE_NAME).bytes).text, "past_key"))
        return;
    message tensor = field_of(field_of(input, VALUE_TYPE).bytes, TYPE_TENSOR).bytes;
    uint64_t element = field_of(tensor, TENSOR_TYPE_ELEMENT).integer;
    bool is_half = element == ELEMENT_FLOAT16 || element == ELEMENT_BFLOAT16;
    facts->kv_element_size = element == ELEMENT_FLOAT ? 4 : is_half ? 2 : 1;
}

static bool read_model(message model, json_t *sizes, graph_facts *facts) {
    message graph = field_of(model, MODEL_GRAPH).bytes;
    bool has_graph = graph.size > 0;
    for (field next; take_field(&graph, &next);) {
        if (next.number == GRAPH_INITIALIZER)
            read_initializer(next.bytes, sizes);
        else if (next.number == GRAPH_NODE)
            read_node(next.bytes, sizes, facts);
        else if (next.number == GRAPH_INPUT)
            read_input(next.bytes, facts);
    }
    return has_graph && graph.size == 0;
}

static hearth_status require_inside(model_folder *folder, const char *name, uint64_t size, graph_facts *facts,
                                    hearth_error *error) {
    if (path_is_absolute(name) || text_starts_with(name, "..") || strstr(name, "/..") || strstr(name, "\\.."))
        return FAIL(error, HEARTH_BAD_MODEL, "the model in %s names a file outside its folder, %s; use another model",
                    folder->path, name);
    size_t files_before = folder->files.count;
    TRY(folder_require_size(folder, name, size, &size, error));
    facts->bytes += folder->files.count > files_before ? size : 0;
    return HEARTH_OK;
}

static hearth_status require_data(model_folder *folder, const char *graph_name, json_t *sizes, graph_facts *facts,
                                  hearth_error *error) {
    const char *name;
    json_t *size;
    json_object_foreach (sizes, name, size) {
        int parent_size = path_is_absolute(name) ? 0 : (int)(path_name(graph_name) - graph_name);
        char *beside = xformat("%.*s%s", parent_size, graph_name, name);
        hearth_status status = require_inside(folder, beside, (uint64_t)json_integer_value(size), facts, error);
        free(beside);
        TRY(status);
    }
    return HEARTH_OK;
}

hearth_status graph_read(model_folder *folder, const char *name, graph_facts *facts, hearth_error *error) {
    const char *path;
    uv_file file;
    uint64_t size;
    TRY(require_inside(folder, name, 0, facts, error));
    TRY(folder_require(folder, name, &path, error));
    TRY(file_open(path, &file, &size, error));
    const char *data = os_map(file, size);
    file_close(file);

    json_t *sizes = json_object();
    hearth_status status =
        data && read_model((message){data, size}, sizes, facts)
            ? require_data(folder, name, sizes, facts, error)
            : FAIL(error, HEARTH_BAD_MODEL, "%s is cut off or is no ONNX graph; pull or build the model again", path);
    json_decref(sizes);
    if (data)
        os_unmap(data, size);
    return status;
}
