/* A file is called KEY-CHECKSUM.blob. The key covers all that went into it, and the checksum is of its content. */
#include "compiled.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"

#include <inttypes.h>

/* Goes up when shim_compile_decoder changes what it makes of a model. */
#define GRAPH_EDITS 1

char *device_description(const char *device) { return shim_device_property(device, "FULL_DEVICE_NAME"); }

char *device_driver(const char *device) {
    char *driver = shim_device_property(device, "NPU_DRIVER_VERSION");
    return driver ? driver : shim_device_property(device, "GPU_DRIVER_VERSION");
}

static void stamp_file(buffer *out, const char *path) {
    file_info file = file_stat(path);
    buffer_format(out, "%s %" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 "\n", path, file.size, file.inode,
                  file.modified_ns, file.changed_ns);
}

static short_text key_of(const ir_files *files, const shim_build *build) {
    char *description = device_description(build->device), *driver = device_driver(build->device);
    buffer text = {0};
    buffer_format(&text, "%d %d %s %s %s %s\n", GRAPH_EDITS, build->slices_head, shim_version(), build->device,
                  description ? description : "", driver ? driver : "");
    stamp_file(&text, files->graph);
    stamp_file(&text, files->weights);
    /* Threads are chosen again when a model is imported. */
    json_t *properties = json_copy(build->properties);
    json_object_del(properties, "INFERENCE_NUM_THREADS");
    json_append_to(&text, properties, JSON_SORT_KEYS);
    short_text key = digest_text(digest_of(text.data, text.size));
    json_decref(properties);
    buffer_free(&text);
    free(description);
    free(driver);
    return key;
}

/* The name that the file at `path` should have; NULL if it cannot be read. */
static char *rightful_path(const char *folder, const char *key, const char *path) {
    digest checksum;
    if (digest_of_file(path, &checksum, NULL) != HEARTH_OK)
        return NULL;
    return xformat("%s/%s-%s.blob", folder, key, digest_text(checksum).text);
}

static void mark_used(const char *path) {
    uv_fs_t request;
    double now = (double)clock_unix_ms() / 1000;
    uv_fs_utime(NULL, &request, path, now, now, NULL);
    uv_fs_req_cleanup(&request);
}

static bool import(const char *folder, const char *key, const shim_build *build, shim_program **program) {
    string_list names = {0};
    folder_list(folder, &names, NULL);
    bool imported = false;
    for (size_t i = 0; !imported && i < names.count; i++) {
        if (!text_starts_with(names.items[i], key))
            continue;
        char *path = path_join(folder, names.items[i]), *rightful = rightful_path(folder, key, path);
        imported = rightful && text_equals(path_name(rightful), names.items[i]) &&
                   shim_import(path, build, program, NULL) == HEARTH_OK;
        if (imported)
            mark_used(path);
        else
            file_remove(path, NULL);
        free(path);
        free(rightful);
    }
    string_list_free(&names);
    return imported;
}

/* Removes the file that was used longest ago, if there is no room for another. */
static bool evict_one(const char *folder) {
    string_list names = {0};
    folder_list(folder, &names, NULL);
    char *oldest = NULL;
    for (size_t i = 0; names.count >= COMPILED_MODELS_KEPT && i < names.count; i++) {
        char *path = path_join(folder, names.items[i]);
        bool is_older = !oldest || file_stat(path).modified_ns < file_stat(oldest).modified_ns;
        free(is_older ? oldest : path);
        oldest = is_older ? path : oldest;
    }
    bool evicted = oldest && file_remove(oldest, NULL) == HEARTH_OK;
    free(oldest);
    string_list_free(&names);
    return evicted;
}

/* A failure only means that the model is compiled again next time. */
static void keep(const char *folder, const char *key, shim_program *program) {
    while (evict_one(folder))
        continue;
    char *draft = xformat("%s/" FILE_TEMPORARY_MARK "%d-%" PRIu64, folder, (int)uv_os_getpid(), uv_hrtime());
    char *path = shim_export(program, draft, NULL) == HEARTH_OK ? rightful_path(folder, key, draft) : NULL;
    if (!path || file_rename(draft, path, NULL) != HEARTH_OK)
        file_remove(draft, NULL);
    free(draft);
    free(path);
}

hearth_status compiled_open(const char *cache_folder, const ir_files *files, const shim_build *build,
                            shim_program **program, hearth_error *error) {
    /* OpenVINO 2026.4 exports a paged model but cannot import it again. On a CPU, compiling is quick anyway. */
    if (build->paged)
        return shim_compile_decoder(files->graph, build, program, error);
    char *folder = path_join(cache_folder, "compiled");
    short_text key = key_of(files, build);
    hearth_status status = HEARTH_OK;
    if (!import(folder, key.text, build, program)) {
        status = shim_compile_decoder(files->graph, build, program, error);
        if (status == HEARTH_OK && folder_make(folder, NULL) == HEARTH_OK)
            keep(folder, key.text, *program);
    }
    free(folder);
    return status;
}
