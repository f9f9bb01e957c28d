#include "models/checksum.h"

#include "base/file.h"
#include "base/path.h"

#include <inttypes.h>
#include <stdio.h>

void checksum_restart(hasher *sum) { checksum_finish(sum); }

void checksum_start_git_blob(hasher *sum, uint64_t size) {
    char header[32];
    int length = snprintf(header, sizeof header, "blob %" PRIu64, size);
    checksum_restart(sum);
    hasher_add(sum, header, (size_t)length + 1);
}

typedef struct reading {
    hasher *sum;
    const char *name;
    const model_observer *observer;
} reading;

static hearth_status add_block(const char *data, size_t size, void *context, hearth_error *error) {
    const reading *file = context;
    file->observer->progress("checking %s", file->name);
    hasher_add(file->sum, data, size);
    return file->observer->interrupted() ? FAIL(error, HEARTH_CANCELLED, "interrupted") : HEARTH_OK;
}

hearth_status checksum_add_file(hasher *sum, const char *path, const model_observer *observer, hearth_error *error) {
    reading file = {sum, path_name(path), observer};
    return file_read_blocks(path, add_block, &file, error);
}

checksum_text checksum_finish(hasher *sum) {
    unsigned char bytes[HASHER_MAX_SIZE];
    checksum_text hex = {0};
    size_t size = hasher_finish(sum, bytes);
    for (size_t i = 0; i < size; i++)
        snprintf(hex.text + 2 * i, 3, "%02x", bytes[i]);
    return hex;
}

static hearth_status describe_file(const char *path, const model_observer *observer, json_t *files,
                                   hearth_error *error) {
    file_info info = file_stat(path);
    if (info.kind != FILE_REGULAR)
        return HEARTH_OK;
    hasher *sum = hasher_new(HASHER_SHA256);
    hearth_status status = checksum_add_file(sum, path, observer, error);
    json_array_append_new(files, json_pack("{s:o, s:I, s:s}", "name", json_from_text(path_name(path)), "bytes",
                                           (json_int_t)info.size, "sha256", checksum_finish(sum).text));
    hasher_free(sum);
    return status;
}

hearth_status checksum_folder(const char *folder, bool (*wanted)(const char *name), const model_observer *observer,
                              json_t **files, hearth_error *error) {
    *files = json_array();
    string_list names = {0};
    hearth_status status = folder_list(folder, &names, error);
    for (size_t i = 0; i < names.count && status == HEARTH_OK; i++) {
        char *path = path_join(folder, names.items[i]);
        if (!wanted || wanted(names.items[i]))
            status = describe_file(path, observer, *files, error);
        free(path);
    }
    string_list_free(&names);
    return status;
}
