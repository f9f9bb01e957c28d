/* llama.cpp as a whole: its log, its backends and their devices. */
#include "llamacpp.h"

#include "base/file.h"
#include "base/os.h"
#include "base/path.h"

#include <stdio.h>
#include <strings.h>

static _Thread_local char logged_error[400];
static char *backend_folder;
static const char *missing_instructions;

static void keep_first_error(enum ggml_log_level level, const char *text, void *unused) {
    (void)unused;
    if (level == GGML_LOG_LEVEL_ERROR && !logged_error[0])
        snprintf(logged_error, sizeof logged_error, "%.*s", (int)strcspn(text, "\n"), text);
}

void runtime_forget_log(void) { logged_error[0] = '\0'; }

hearth_status runtime_failure(hearth_error *error, hearth_status status, const char *what) {
    return FAIL(error, status, "%s%s%s", what, logged_error[0] ? ": " : "", logged_error);
}

static void start_once(void) {
    missing_instructions = instructions_missing();
    if (missing_instructions)
        return;
    llama_log_set(keep_first_error, NULL);
    /* With row lists, attention's tiles would start where the batch's window does, not at fixed positions. */
    uv_os_setenv("LLAMA_KV_ROWS_DISABLE", "1");
    backend_folder = installed_path("llamacpp");
    /* Left to itself, ggml looks for backends in the current folder, which is someone's repository. */
    if (ggml_backend_reg_count() == 0)
        ggml_backend_load_all_from_path(backend_folder);
    if (ggml_backend_reg_count() > 0)
        llama_backend_init();
}

hearth_status runtime_start(hearth_error *error) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, start_once);
    runtime_forget_log();
    if (missing_instructions)
        return FAIL(error, HEARTH_UNSUPPORTED,
                    "this llama.cpp was compiled for a CPU with %s, which this one lacks; build Hearth on this machine",
                    missing_instructions);
    if (!ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU))
        return FAIL(error, HEARTH_NOT_FOUND, "llama.cpp has no CPU backend in %s; install it again", backend_folder);
    return HEARTH_OK;
}

/* NULL for a helper such as BLAS, which cannot hold a model. */
const char *runtime_device_class(ggml_backend_dev_t device) {
    switch (ggml_backend_dev_type(device)) {
    case GGML_BACKEND_DEVICE_TYPE_CPU:
        return "cpu";
    case GGML_BACKEND_DEVICE_TYPE_GPU:
    case GGML_BACKEND_DEVICE_TYPE_IGPU:
        return "gpu";
    default:
        return NULL;
    }
}

void runtime_features(ggml_backend_dev_t device, buffer *out) {
    ggml_backend_reg_t backend = ggml_backend_dev_backend_reg(device);
    ggml_backend_get_features_t list =
        (ggml_backend_get_features_t)ggml_backend_reg_get_proc_address(backend, "ggml_backend_get_features");
    for (const struct ggml_backend_feature *feature = list ? list(backend) : NULL; feature && feature->name; feature++)
        buffer_format(out, "%s=%s ", feature->name, feature->value);
}

static bool is_gpu_driver(const char *name) {
    static const char *const starts[] = {"libGLX_nvidia.", "libEGL_nvidia.", "libcuda.",   "libvulkan_", "amdvlk",
                                         "libamdhip",      "libze_intel",    "libigdrcl.", "libmali"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(name, starts[i]))
            return true;
    return false;
}

/* ggml does not report a GPU's driver. The part that compiles kernels is a library in this process, so that is named,
 * with the time of its file because not all have a version in their name. Where a system has the driver built in, its
 * own release stands for it. */
void runtime_driver(ggml_backend_dev_t device, buffer *out) {
    if (text_equals(runtime_device_class(device), "cpu"))
        return;
    string_list libraries = {0};
    os_loaded_libraries(&libraries);
    for (size_t i = 0; i < libraries.count; i++)
        if (is_gpu_driver(path_name(libraries.items[i])))
            buffer_format(out, "%s@%lld, ", path_name(libraries.items[i]),
                          (long long)(file_stat(libraries.items[i]).modified_ns / 1000000000));
    string_list_free(&libraries);
    uv_utsname_t system = {0};
    uv_os_uname(&system);
    buffer_format(out, "%s %s", system.sysname, system.release);
}

const char *runtime_slow_build_warning(void) {
#ifdef __x86_64__
    const char *expected = __builtin_cpu_supports("avx2") ? "AVX2=1" : "";
#else
    const char *expected = "NEON=1";
#endif
    buffer features = {0};
    runtime_features(ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU), &features);
    bool lacking = !strstr(buffer_text(&features), expected);
    buffer_free(&features);
    return lacking ? "This llama.cpp was built without the vector instructions that the CPU has, so it is several "
                     "times slower. Build it for this machine."
                   : NULL;
}

static json_t *describe_device(ggml_backend_dev_t device) {
    struct ggml_backend_dev_props properties;
    ggml_backend_dev_get_props(device, &properties);
    buffer driver = {0};
    buffer features = {0};
    runtime_driver(device, &driver);
    runtime_features(device, &features);
    json_t *described =
        json_pack("{s:s, s:s, s:o, s:o, s:I, s:b, s:s}", "name", properties.name, "class", runtime_device_class(device),
                  "description", json_from_text(properties.description), "driver", json_from_text(driver.data),
                  "memory_bytes", (json_int_t)properties.memory_total, "unified",
                  properties.type != GGML_BACKEND_DEVICE_TYPE_GPU, "features", buffer_text(&features));
    buffer_free(&features);
    buffer_free(&driver);
    return described;
}

hearth_status runtime_describe(char **json, hearth_error *error) {
    TRY(runtime_start(error));
    json_t *devices = json_array();
    json_t *providers = json_array();
    for (size_t i = 0; i < ggml_backend_dev_count(); i++)
        if (runtime_device_class(ggml_backend_dev_get(i)))
            json_array_append_new(devices, describe_device(ggml_backend_dev_get(i)));
    for (size_t i = 0; i < ggml_backend_reg_count(); i++)
        json_array_append_new(providers, json_string(ggml_backend_reg_name(ggml_backend_reg_get(i))));
    const char *limitations[] = {runtime_slow_build_warning(), NULL};
    json_t *described = json_pack("{s:s, s:o, s:o, s:o}", "version", llama_version(), "devices", devices, "providers",
                                  providers, "known_limitations", json_from_texts(limitations));
    *json = json_dumps(described, JSON_COMPACT);
    json_decref(described);
    return HEARTH_OK;
}

hearth_status runtime_device(const char *name, uint64_t bytes, ggml_backend_dev_t *device, hearth_error *error) {
    bool automatic = strcasecmp(name, "auto") == 0;
    buffer present = {0};
    *device = NULL;
    for (size_t i = 0; i < ggml_backend_dev_count() && !*device; i++) {
        ggml_backend_dev_t candidate = ggml_backend_dev_get(i);
        const char *class = runtime_device_class(candidate);
        if (!class)
            continue;
        size_t free_bytes = 0;
        size_t total_bytes = 0;
        ggml_backend_dev_memory(candidate, &free_bytes, &total_bytes);
        /* An integrated GPU must first be measured: it shares the CPU's memory, and replays up to a whole grid. */
        if (automatic ? ggml_backend_dev_type(candidate) == GGML_BACKEND_DEVICE_TYPE_GPU && free_bytes >= bytes
                      : strcasecmp(name, class) == 0 || strcasecmp(name, ggml_backend_dev_name(candidate)) == 0)
            *device = candidate;
        buffer_format(&present, "%s%s", present.size ? ", " : "", ggml_backend_dev_name(candidate));
    }
    if (automatic && !*device)
        *device = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
    hearth_status status =
        *device ? HEARTH_OK
                : FAIL(error, HEARTH_NOT_FOUND, "llama.cpp has no device \"%s\" here; choose auto or one of: %s", name,
                       buffer_text(&present));
    buffer_free(&present);
    return status;
}
