#include "node/wire.h"

#include "base/file.h"
#include "base/os.h"
#include "base/path.h"
#include "base/text.h"

bool wire_next(wire_reader *reader, wire_message *message) {
    const char *bytes = buffer_text(&reader->bytes);
    const char *end = memchr(bytes + reader->scanned, '\n', reader->bytes.size - reader->scanned);
    if (end) {
        reader->scanned = (size_t)(end - bytes) + 1;
        *message = (wire_message){bytes + reader->taken, reader->scanned - reader->taken};
        reader->taken = reader->scanned;
        return true;
    }
    buffer_drop_front(&reader->bytes, reader->taken);
    if (reader->bytes.size == 0 && reader->bytes.capacity > MIB)
        buffer_free(&reader->bytes);
    reader->taken = 0;
    reader->scanned = reader->bytes.size;
    return false;
}

bool wire_is(wire_message message, const char *kind) {
    size_t size = strlen(kind);
    return message.size > size && memcmp(message.line, kind, size) == 0 && message.line[size] == ' ';
}

hearth_status wire_parse(wire_message message, json_t **object, hearth_error *error) {
    const char *space = memchr(message.line, ' ', message.size);
    size_t start = space ? (size_t)(space - message.line) : message.size;
    TRY(json_parse(message.line + start, message.size - start, "the message", object, error));
    if (json_is_object(*object))
        return HEARTH_OK;
    json_decref(*object);
    *object = NULL;
    return FAIL(error, HEARTH_INVALID, "the message must be a JSON object");
}

hearth_status wire_parse_failure(wire_message message, hearth_error *error) {
    json_t *object = NULL;
    TRY(wire_parse(message, &object, error));
    hearth_status status = json_to_error(object, error);
    json_decref(object);
    return status;
}

void wire_append(buffer *out, const char *kind, const json_t *object) {
    buffer_puts(out, kind);
    buffer_putc(out, ' ');
    if (object)
        json_append_to(out, object, JSON_COMPACT);
    else
        buffer_puts(out, "{}");
    buffer_putc(out, '\n');
}

char *node_file(const char *name) {
    char *folder = home_path(HOME_STATE, "node");
    char *path = path_join(folder, name);
    free(folder);
    return path;
}

hearth_status node_lock(int *lock, hearth_error *error) {
    char *folder = NULL;
    TRY(home_folder(HOME_STATE, "node", &folder, error));
    char *path = node_file("lock");
    hearth_status status = os_lock(path, false, lock, error);
    free(path);
    free(folder);
    return status;
}

json_t *build_stamp(void) {
    char *program = installed_program("bin/hearth");
    json_t *stamp = json_pack("{s:i, s:s, s:I}", "protocol", WIRE_PROTOCOL, "version", HEARTH_VERSION, "built",
                              (json_int_t)file_stat(program).modified_ns);
    free(program);
    return stamp;
}

static int compare_versions(const char *a, const char *b) {
    for (int part = 0; part < 3; part++) {
        char *a_end = NULL;
        char *b_end = NULL;
        unsigned long a_part = strtoul(a, &a_end, 10);
        unsigned long b_part = strtoul(b, &b_end, 10);
        if (a_part != b_part)
            return a_part > b_part ? 1 : -1;
        a = a_end + (*a_end == '.');
        b = b_end + (*b_end == '.');
    }
    return 0;
}

bool build_is_newer(const json_t *stamp, const json_t *than) {
    int order = compare_versions(json_text_at(stamp, "version", ""), json_text_at(than, "version", ""));
    return order ? order > 0 : json_integer_at(stamp, "built", 0) > json_integer_at(than, "built", 0);
}
