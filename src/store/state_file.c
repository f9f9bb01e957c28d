#include "store/state_file.h"

#include "base/os.h"

enum { FORMAT_VERSION = 1, ALIGNMENT = 8 };
static const char magic[8] = {'H', 'E', 'A', 'R', 'T', 'H', 'K', 'V'};

static const char zeros[ALIGNMENT];

typedef struct header {
    char magic[8];
    uint64_t version;
    digest key;
    uint64_t sizes[STATE_FILE_MAX_PARTS];
    digest checksum; /* of the fields above, then of each part */
} header;

static size_t padding(uint64_t size) { return (size_t)(-size % ALIGNMENT); }

static digest checksum(const header *head, const file_part *parts) {
    digest sum = digest_of(head, offsetof(header, checksum));
    for (size_t i = 0; i < STATE_FILE_MAX_PARTS; i++)
        sum = digest_chain(sum, parts[i].data, parts[i].size);
    return sum;
}

uint64_t state_file_size(const state_file *file) {
    uint64_t size = sizeof(header);
    for (size_t i = 0; i < STATE_FILE_MAX_PARTS; i++)
        size += file->parts[i].size + padding(file->parts[i].size);
    return size;
}

hearth_status state_file_write(const char *path, const state_file *file, bool durable, hearth_error *error) {
    header head = {.version = FORMAT_VERSION, .key = file->key};
    memcpy(head.magic, magic, sizeof magic);
    file_part written[1 + 2 * STATE_FILE_MAX_PARTS] = {{&head, sizeof head}};
    for (size_t i = 0; i < STATE_FILE_MAX_PARTS; i++) {
        head.sizes[i] = file->parts[i].size;
        written[1 + 2 * i] = file->parts[i];
        written[2 + 2 * i] = (file_part){zeros, padding(file->parts[i].size)};
    }
    head.checksum = checksum(&head, file->parts);
    return file_replace_parts(path, written, COUNT_OF(written), FILE_PRIVATE, durable, error);
}

static hearth_status verify(const char *path, state_file *file, hearth_error *error) {
    const header *head = file->mapped;
    if (memcmp(head->magic, magic, sizeof magic) != 0)
        return FAIL(error, HEARTH_CORRUPT, "%s is not a file of Hearth's state", path);
    if (head->version != FORMAT_VERSION)
        return FAIL(error, HEARTH_MISMATCH, "%s was written by another release of Hearth", path);
    size_t at = sizeof *head;
    bool padded = true;
    for (size_t i = 0; i < STATE_FILE_MAX_PARTS; i++) {
        size_t size = (size_t)head->sizes[i];
        if (size > file->mapped_size - at || padding(size) > file->mapped_size - at - size)
            return FAIL(error, HEARTH_CORRUPT, "%s is cut off", path);
        const char *part = (const char *)file->mapped + at;
        file->parts[i] = (file_part){part, size};
        padded &= memcmp(part + size, zeros, padding(size)) == 0;
        at += size + padding(size);
    }
    file->key = head->key;
    if (at != file->mapped_size || !padded || !digest_equals(checksum(head, file->parts), head->checksum))
        return FAIL(error, HEARTH_CORRUPT, "%s is damaged: its checksum does not match", path);
    return HEARTH_OK;
}

hearth_status state_file_open(const char *path, state_file *file, hearth_error *error) {
    uv_file handle = -1;
    uint64_t size = 0;
    *file = (state_file){0};
    TRY(file_open(path, &handle, &size, error));
    file->mapped_size = (size_t)size;
    file->mapped = size >= sizeof(header) ? os_map(handle, file->mapped_size) : NULL;
    file_close(handle);
    if (size < sizeof(header))
        return FAIL(error, HEARTH_CORRUPT, "%s is cut off", path);
    hearth_status status = file->mapped ? verify(path, file, error) : FAIL(error, HEARTH_IO, "cannot map %s", path);
    if (status != HEARTH_OK)
        state_file_close(file);
    return status;
}

void state_file_close(state_file *file) {
    if (file->mapped)
        os_unmap(file->mapped, file->mapped_size);
    *file = (state_file){0};
}
