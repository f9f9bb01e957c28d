#include "library.h"

#include "base/file.h"
#include "base/os.h"
#include "base/path.h"
#include "base/text.h"

#define INSTALL "run make, or set ORTGENAI_ROOT to the folder that holds the onnxruntime-genai and onnxruntime wheels"
#define LOG_ONLY_FATAL 4

struct genai_library genai;
struct runtime_library runtime;
static hearth_error load_error;
static char *bundled_root;

const char *library_root(void) {
    const char *root = getenv("ORTGENAI_ROOT");
    return root ? root : bundled_root;
}

void library_find(const char *folder, const char *prefix, const char *part, string_list *paths) {
    string_list names = {0};
    folder_list(folder, &names, NULL);
    for (size_t i = 0; i < names.count; i++)
        if (text_starts_with(names.items[i], prefix) && strstr(names.items[i], part))
            LIST_PUSH(paths, path_join(folder, names.items[i]));
    string_list_free(&names);
}

/* The library stays loaded for good: it has threads and static state. */
static hearth_status open_library(const char *package, const char *prefix, uv_lib_t *library, char **path,
                                  hearth_error *error) {
    char *folder = path_join(library_root(), package);
    string_list found = {0};
    /* A relative root would load code from the current folder, which is someone's repository. */
    if (path_is_absolute(library_root()))
        library_find(folder, prefix, os_module_suffix, &found);
    hearth_status status = HEARTH_OK;
    if (found.count == 0) {
        status =
            FAIL(error, HEARTH_NOT_FOUND, "ONNX Runtime GenAI is not installed: no library in %s; " INSTALL, folder);
    } else if (os_library_open(found.items[0], library) != 0) {
        status =
            FAIL(error, HEARTH_NOT_FOUND, "ONNX Runtime GenAI cannot be loaded: %s; " INSTALL, uv_dlerror(library));
        uv_dlclose(library);
    } else if (path) {
        *path = xstrdup(found.items[0]);
    }
    string_list_free(&found);
    free(folder);
    return status;
}

static hearth_status find_symbol(uv_lib_t *library, const char *name, void *function, hearth_error *error) {
    if (uv_dlsym(library, name, (void **)function) != 0)
        return FAIL(error, HEARTH_UNSUPPORTED, "the ONNX Runtime in %s is too old: it has no %s; " INSTALL,
                    library_root(), name);
    return HEARTH_OK;
}

static hearth_status load_runtime(hearth_error *error) {
    static uv_lib_t library;
    char *path;
    TRY(open_library("onnxruntime/capi", LIBRARY_PREFIX "onnxruntime.", &library, &path, error));
    uv_os_setenv("ORT_LIB_PATH", path);
    free(path);

    const struct {
        void *const *(*table)(uint32_t version);
        const char *(*version)(void);
    } *(*base)(void);
    TRY(find_symbol(&library, "OrtGetApiBase", (void *)&base, error));
    runtime.version = base()->version();
    void *const *table = base()->table(RUNTIME_API_VERSION);
    if (!table)
        return FAIL(error, HEARTH_UNSUPPORTED, "ONNX Runtime %s is too old; " INSTALL, runtime.version);
#define TAKE(place, result, name, ...) memcpy((void *)&runtime.name, (const void *)&table[place], sizeof(void *));
    RUNTIME_FUNCTIONS(TAKE)
    /* A process has one environment, so GenAI gets this one. Failures come back as errors and need no log. */
    TRY(runtime_check(runtime.CreateEnv(LOG_ONLY_FATAL, "hearth", &runtime.env), "start", error));
    /* On Windows it also reports through the system's diagnostics, which the variable does not stop. */
    return runtime_check(runtime.DisableTelemetryEvents(runtime.env), "turn its telemetry off", error);
}

/* The C API does not tell its version, but the wheel's record is called onnxruntime_genai-VERSION.dist-info. */
static char *wheel_version(void) {
    string_list records = {0};
    library_find(library_root(), "onnxruntime_genai", ".dist-info", &records);
    const char *dash = records.count ? strchr(path_name(records.items[0]), '-') : NULL;
    const char *end = dash ? strstr(dash, ".dist-info") : NULL;
    char *version = end ? xmemdup(dash + 1, (size_t)(end - dash - 1)) : xstrdup("unknown");
    string_list_free(&records);
    return version;
}

static hearth_status load_genai(hearth_error *error) {
    static uv_lib_t library;
    TRY(open_library("onnxruntime_genai", LIBRARY_PREFIX "onnxruntime-genai.", &library, NULL, error));
#define FIND(result, name, ...) TRY(find_symbol(&library, "Oga" #name, (void *)&genai.name, error));
    GENAI_FUNCTIONS(FIND)
    genai.version = wheel_version();
    return HEARTH_OK;
}

static void load_once(void) {
    bundled_root = installed_path("ortgenai");
    /* Official builds report to Microsoft unless this is set before they are loaded. */
    uv_os_setenv("ORT_DISABLE_TELEMETRY", "1");
    if (load_runtime(&load_error) == HEARTH_OK)
        load_genai(&load_error);
}

hearth_status library_load(hearth_error *error) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, load_once);
    if (load_error.status != HEARTH_OK)
        *error = load_error;
    return load_error.status;
}

hearth_status genai_check(OgaResult *result, const char *doing, hearth_error *error) {
    if (!result)
        return HEARTH_OK;
    error_set(error, HEARTH_ENGINE_FAILED, 0, 0, "ONNX Runtime could not %s: %s", doing, genai.ResultGetError(result));
    genai.DestroyResult(result);
    return HEARTH_ENGINE_FAILED;
}

hearth_status runtime_check(OrtStatus *result, const char *doing, hearth_error *error) {
    if (!result)
        return HEARTH_OK;
    error_set(error, HEARTH_ENGINE_FAILED, 0, 0, "ONNX Runtime could not %s: %s", doing,
              runtime.GetErrorMessage(result));
    runtime.ReleaseStatus(result);
    return HEARTH_ENGINE_FAILED;
}
