#include "models/hub.h"

#include "models/http.h"
#include "models/names.h"

#define PAGE_BYTES_LIMIT (16 * MIB)
#define PAGE_LIMIT 100
#define FILE_BYTES_LIMIT (1024 * GIB)

bool hub_is_repository(const char *text) {
    const char *slash = strchr(text, '/');
    if (!slash)
        return false;
    char *owner = xmemdup(text, (size_t)(slash - text));
    bool valid = name_is_plain(owner) && name_is_plain(slash + 1);
    free(owner);
    return valid;
}

static bool is_hex(const char *text, size_t size) {
    return strlen(text) == size && strspn(text, "0123456789abcdef") == size;
}

static hearth_status collect(uint64_t offset, const char *data, size_t size, void *context, hearth_error *error) {
    if (offset + size > PAGE_BYTES_LIMIT)
        return FAIL(error, HEARTH_TOO_LARGE, "the hub's answer is over %s", size_text(PAGE_BYTES_LIMIT).text);
    buffer_append(context, data, size);
    return HEARTH_OK;
}

static hearth_status get_json(http_request request, json_t **value, hearth_error *error) {
    buffer body = {0};
    request.take = collect;
    request.context = &body;
    hearth_status status = http_get(&request, error);
    if (status == HEARTH_OK && json_parse(buffer_text(&body), body.size, "", value, NULL) != HEARTH_OK)
        status = FAIL(error, HEARTH_NETWORK, "the answer from %s is not JSON; check HF_ENDPOINT and any proxy",
                      request.address);
    buffer_free(&body);
    return status;
}

static hearth_status read_description(const json_t *description, const char *revision, hub_listing *listing,
                                      hearth_error *error) {
    const char *commit = json_text_at(description, "sha", "");
    if (!is_hex(commit, 40) || (is_hex(revision, 40) && !text_equals(commit, revision)))
        return FAIL(error, HEARTH_CORRUPT, "the hub did not give revision %s of %s", revision, listing->repository);
    listing->commit = xstrdup(commit);
    listing->licence = xstrdup(json_text_at(json_object_get(description, "cardData"), "license", NULL));
    return HEARTH_OK;
}

static void add_files(const json_t *page, hub_listing *listing) {
    for (size_t i = 0; i < json_array_size(page); i++) {
        const json_t *entry = json_array_get(page, i), *large = json_object_get(entry, "lfs");
        hub_file file = {.is_large = json_is_object(large), .size = (uint64_t)json_integer_at(entry, "size", -1)};
        if (!text_equals(json_text_at(entry, "type", NULL), "file"))
            continue;
        file.path = xstrdup(json_text_at(entry, "path", ""));
        file.hash = xstrdup(json_text_at(file.is_large ? large : entry, "oid", ""));
        LIST_PUSH(&listing->files, file);
    }
}

static hearth_status list_files(const char *endpoint, http_request request, hub_listing *listing, hearth_error *error) {
    char *next = xformat("%s/api/models/%s/tree/%s?recursive=true", endpoint, listing->repository, listing->commit);
    char *own_prefix = xformat("%s/", endpoint);
    hearth_status status = HEARTH_OK;
    for (int pages = 0; next && status == HEARTH_OK; pages++) {
        char *address = next;
        json_t *page = NULL;
        next = NULL;
        request.address = address;
        request.next_page = &next;
        if (!text_starts_with(address, own_prefix)) /* the token would go with it */
            status = FAIL(error, HEARTH_CORRUPT, "the list of %s's files goes on at another host", request.subject);
        else if (pages == PAGE_LIMIT)
            status = FAIL(error, HEARTH_TOO_LARGE, "%s has over %d pages of files", request.subject, PAGE_LIMIT);
        else
            status = get_json(request, &page, error);
        add_files(page, listing);
        json_decref(page);
        free(address);
    }
    free(own_prefix);
    free(next);
    return status;
}

hearth_status hub_list(const char *repository, const char *revision, const model_observer *observer,
                       hub_listing *listing, hearth_error *error) {
    *listing = (hub_listing){.repository = xstrdup(repository)};
    char *endpoint = hub_endpoint(), *escaped = http_escaped(revision, false);
    char *address = xformat("%s/api/models/%s/revision/%s", endpoint, repository, escaped);
    http_request request = {.address = address, .subject = repository, .observer = observer};
    json_t *description = NULL;
    hearth_status status = get_json(request, &description, error);
    if (status == HEARTH_OK)
        status = read_description(description, revision, listing, error);
    if (status == HEARTH_OK)
        status = list_files(endpoint, request, listing, error);
    json_decref(description);
    free(address);
    free(escaped);
    free(endpoint);
    return status;
}

void hub_listing_free(hub_listing *listing) {
    for (size_t i = 0; i < listing->files.count; i++) {
        free(listing->files.items[i].path);
        free(listing->files.items[i].hash);
    }
    free(listing->files.items);
    free(listing->repository);
    free(listing->commit);
    free(listing->licence);
    *listing = (hub_listing){0};
}

static bool stays_inside(const char *path) {
    bool starts_part = true;
    for (; *path; path++) {
        if ((unsigned char)*path < ' ' || strchr("\\:\x7f", *path) || (starts_part && strchr("./", *path)))
            return false;
        starts_part = *path == '/';
    }
    return !starts_part;
}

hearth_status hub_check_file(const hub_listing *listing, const hub_file *file, hearth_error *error) {
    if (!stays_inside(file->path))
        return FAIL(error, HEARTH_CORRUPT, "%s has a file with an unsafe name: %s", listing->repository, file->path);
    if (file->size > FILE_BYTES_LIMIT)
        return FAIL(error, HEARTH_CORRUPT, "the hub gives no usable size for %s", file->path);
    if (!is_hex(file->hash, file->is_large ? 64 : 40))
        return FAIL(error, HEARTH_DENIED, "the hub withholds the hash of %s; set HF_TOKEN if %s is gated", file->path,
                    listing->repository);
    return HEARTH_OK;
}

char *hub_file_address(const hub_listing *listing, const hub_file *file) {
    char *endpoint = hub_endpoint(), *path = http_escaped(file->path, true);
    char *address = xformat("%s/%s/resolve/%s/%s", endpoint, listing->repository, listing->commit, path);
    free(path);
    free(endpoint);
    return address;
}
