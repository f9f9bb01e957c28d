#include "providers.h"

#include "base/os.h"
#include "base/path.h"
#include "base/text.h"
#include "library.h"

#include <ctype.h>
#include <stdio.h>

#define PROVIDER_SUFFIX "ExecutionProvider"

typedef struct known_provider {
    const char *name; /* the runtime's name in lower case, less its suffix */
    const char *genai_name, *device_class, *cure;
} known_provider;

static const known_provider known_providers[] = {
    {"cpu", "CPU", "cpu", NULL},
    {"cuda", "cuda", "gpu", "install the onnxruntime-genai-cuda wheel and NVIDIA's driver"},
    {"nvtensorrtrtx", "NvTensorRtRtx", "gpu", "install NVIDIA's TensorRT-RTX provider"},
    {"dml", "DML", "gpu", "install the onnxruntime-genai-directml wheel, on Windows"},
    {"webgpu", "WebGPU", "gpu", "install the onnxruntime-ep-webgpu wheel and a GPU driver"},
    {"qnn", "QNN", "npu", "install the onnxruntime-qnn wheel, on a Snapdragon"},
    {"vitisai", "VitisAI", "npu", "install AMD's Ryzen AI software and NPU driver"},
    {"ryzenai", "RyzenAI", "npu", "install AMD's Ryzen AI software and NPU driver"},
    {"openvino", "OpenVINO", "cpu",
     "it needs Intel's driver and the onnxruntime-ep-openvino wheel, which takes only Intel processors"},
};

static const provider_device cpu_device = {
    .name = "cpu", .provider = "CPU", .description = "ONNX Runtime's CPU provider", .device_class = "cpu"};

bool provider_is_cpu(const provider_device *device) { return text_equals(device->name, cpu_device.name); }

typedef struct short_name {
    char text[56];
} short_name;

static short_name name_of(const char *provider) {
    short_name name = {0};
    size_t size = strlen(provider) - (text_ends_with(provider, PROVIDER_SUFFIX) ? strlen(PROVIDER_SUFFIX) : 0);
    for (size_t i = 0; i < MIN(size, sizeof name.text - 1); i++)
        name.text[i] = (char)tolower((unsigned char)provider[i]);
    return text_equals(name.text, "directml") ? (short_name){"dml"} : name;
}

/* The provider of a device name such as "openvino:npu". */
static short_name provider_part(const char *name) {
    short_name part = name_of(name);
    part.text[strcspn(part.text, ":")] = '\0';
    return part;
}

static const known_provider *find_known(const char *name) {
    for (size_t i = 0; i < COUNT_OF(known_providers); i++)
        if (text_equals(known_providers[i].name, provider_part(name).text))
            return &known_providers[i];
    return NULL;
}

static uv_mutex_t registry_lock;
static void make_registry_lock(void) { uv_mutex_init(&registry_lock); }

/* Some plugins take the name that they are registered under, and GenAI looks for its own spelling. */
static hearth_status load_plugin(const char *library, const char *provider, hearth_error *error) {
    const char *stem = strstr(path_name(library), "providers_");
    short_name name = name_of(provider ? provider : stem ? stem + strlen("providers_") : path_name(library));
    name.text[strcspn(name.text, "_.")] = '\0';
    const known_provider *known = find_known(name.text);
    char *registration = xformat("%s" PROVIDER_SUFFIX, known ? known->genai_name : name.text);
    void *path = os_native_path(library);
    hearth_status status = runtime_check(runtime.RegisterExecutionProviderLibrary(runtime.env, registration, path),
                                         "load a provider library", error);
    free(path);
    free(registration);
    return status;
}

hearth_status providers_register(const char *library, const char *provider, hearth_error *error) {
    static uv_once_t once = UV_ONCE_INIT;
    static string_list registered;
    if (!path_is_absolute(library))
        return FAIL(error, HEARTH_INVALID, "the provider library %s must be named by an absolute path", library);
    uv_once(&once, make_registry_lock);
    uv_mutex_lock(&registry_lock);
    bool is_new = true;
    for (size_t i = 0; i < registered.count; i++)
        is_new &= !text_equals(registered.items[i], library);
    hearth_status status = is_new ? load_plugin(library, provider, error) : HEARTH_OK;
    if (is_new && status == HEARTH_OK)
        LIST_PUSH(&registered, xstrdup(library));
    uv_mutex_unlock(&registry_lock);
    return status;
}

static void register_installed(json_t *problems) {
    string_list packages = {0}, libraries = {0};
    library_find(library_root(), "onnxruntime_", "", &packages);
    for (size_t i = 0; i < packages.count; i++)
        library_find(packages.items[i], LIBRARY_PREFIX "onnxruntime_providers_", os_module_suffix, &libraries);
    for (size_t i = 0; i < libraries.count; i++) {
        hearth_error problem;
        if (text_ends_with(libraries.items[i], os_module_suffix) &&
            providers_register(libraries.items[i], NULL, &problem) != HEARTH_OK)
            json_array_append_new(problems, json_from_text(problem.message));
    }
    string_list_free(&packages);
    string_list_free(&libraries);
}

/* A provider's name alone means its usual class of device, where it has several. */
static const provider_device *find_device(const provider_devices *devices, const char *name) {
    const known_provider *known = find_known(name);
    const provider_device *found = NULL;
    for (size_t i = 0; i < devices->count; i++) {
        const provider_device *device = &devices->items[i];
        bool is_usual = known && text_equals(device->device_class, known->device_class);
        if (text_equals(device->name, name_of(name).text))
            return device;
        if (text_equals(provider_part(device->name).text, name_of(name).text) && (!found || is_usual))
            found = device;
    }
    return found;
}

static void add_hardware(provider_devices *devices, const OrtEpDevice *found) {
    static const char *const classes[] = {"cpu", "gpu", "npu"};
    const char *provider = runtime.EpDevice_EpName(found);
    const OrtHardwareDevice *hardware = runtime.EpDevice_Device(found);
    size_t type = (size_t)runtime.HardwareDevice_Type(hardware);
    /* A name with a dot is a plugin's own mix of devices, such as OpenVINO's AUTO, which would not say where it ran. */
    if (type >= COUNT_OF(classes) || strchr(provider, '.') || text_equals(name_of(provider).text, "cpu"))
        return;
    const known_provider *known = find_known(provider);
    const char *version = runtime.GetKeyValue(runtime.EpDevice_EpMetadata(found), "version");
    provider_device device = {.device_class = classes[type], .is_plugin = true};
    snprintf(device.name, sizeof device.name, "%s:%s", name_of(provider).text, classes[type]);
    snprintf(device.provider, sizeof device.provider, "%s", known ? known->genai_name : provider);
    snprintf(device.version, sizeof device.version, "%s", version ? version : "");
    snprintf(device.description, sizeof device.description, "%s on %s device %04x", provider,
             runtime.HardwareDevice_Vendor(hardware), runtime.HardwareDevice_DeviceId(hardware));
    if (!find_device(devices, device.name))
        LIST_PUSH(devices, device);
}

/* A provider that was compiled into the runtime does not always report its hardware. */
static hearth_status add_built_in(provider_devices *devices, hearth_error *error) {
    char **names;
    int count;
    TRY(runtime_check(runtime.GetAvailableProviders(&names, &count), "list its providers", error));
    for (int i = 0; i < count; i++) {
        const known_provider *known = find_known(names[i]);
        if (!known || find_device(devices, known->name))
            continue;
        provider_device device = {.device_class = known->device_class};
        snprintf(device.name, sizeof device.name, "%s", known->name);
        snprintf(device.provider, sizeof device.provider, "%s", known->genai_name);
        snprintf(device.description, sizeof device.description, "%s", names[i]);
        LIST_PUSH(devices, device);
    }
    return runtime_check(runtime.ReleaseAvailableProviders(names, count), "list its providers", error);
}

hearth_status providers_list(provider_devices *devices, json_t *problems, hearth_error *error) {
    register_installed(problems);
    providers_register_shared(problems);
    LIST_PUSH(devices, cpu_device);
    const OrtEpDevice *const *found;
    size_t count;
    TRY(runtime_check(runtime.GetEpDevices(runtime.env, &found, &count), "list its devices", error));
    for (size_t i = 0; i < count; i++)
        add_hardware(devices, found[i]);
    return add_built_in(devices, error);
}

static const provider_device *find_class(const provider_devices *devices, const char *wanted, const char *built_for) {
    const provider_device *first = NULL;
    for (const provider_device *device = devices->items; device < devices->items + devices->count; device++) {
        if (!text_equals(device->device_class, name_of(wanted).text))
            continue;
        if (built_for && text_equals(provider_part(device->name).text, provider_part(built_for).text))
            return device;
        first = first ? first : device;
    }
    return first;
}

static hearth_status refuse_absent(const provider_devices *devices, const json_t *problems, const char *wanted,
                                   bool from_folder, hearth_error *error) {
    const known_provider *known = find_known(wanted);
    buffer cure = {0};
    buffer_format(&cure, "%s; or choose with --device from:",
                  known && known->cure ? known->cure : "install a provider for it and its driver");
    for (size_t i = 0; i < devices->count; i++)
        buffer_format(&cure, "%s %s", i ? "," : "", devices->items[i].name);
    if (json_array_size(problems))
        buffer_format(&cure, " (%s)", json_string_value(json_array_get(problems, 0)));
    hearth_status status = FAIL(error, HEARTH_NOT_FOUND, "ONNX Runtime has no device \"%s\" here%s; %s", wanted,
                                from_folder ? ", which this model was built for" : "", buffer_text(&cure));
    buffer_free(&cure);
    return status;
}

hearth_status providers_choose(const char *wanted, const char *built_for, provider_device *device,
                               hearth_error *error) {
    bool automatic = text_equals(name_of(wanted).text, "auto");
    if (automatic)
        wanted = built_for ? built_for : cpu_device.name;
    /* The usual case loads no plugin and so no driver. */
    if (text_equals(name_of(wanted).text, cpu_device.name)) {
        *device = cpu_device;
        return HEARTH_OK;
    }
    provider_devices devices = {0};
    json_t *problems = json_array();
    hearth_status status = providers_list(&devices, problems, error);
    const provider_device *found = find_device(&devices, wanted);
    found = found ? found : find_class(&devices, wanted, built_for);
    if (found)
        *device = *found;
    else if (status == HEARTH_OK)
        status = refuse_absent(&devices, problems, wanted, automatic, error);
    json_decref(problems);
    free(devices.items);
    return status;
}
