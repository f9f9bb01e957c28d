/* GPUs and NPUs are found on their buses, so that one without a driver is listed too. */
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "silicon/memory.h"
#include "silicon/os/linux.h"
#include "silicon/pci.h"

static json_t *device_json(const char *root, const char *events, const char *device_class, const char *name) {
    char *driver = system_field(events, "DRIVER");
    char *version_path = xformat("sys/module/%s/version", driver);
    json_t *version = system_json(system_text(root, version_path));
    free(version_path);
    return json_pack("{s:s, s:s, s:o, s:o, s:n, s:b}", "class", device_class, "name", name, "driver",
                     system_json(driver), "driver_version", version, "memory_bytes", "unified", true);
}

static int64_t number_in(const char *folder, const char *name) {
    char *text = system_text(folder, name);
    int64_t number = *text ? strtoll(text, NULL, 0) : -1;
    free(text);
    return number;
}

static const char *pci_class(const char *folder) {
    int64_t code = number_in(folder, "class"), vendor = number_in(folder, "vendor"), id = number_in(folder, "device");
    if (code >> 16 == 0x03)
        return "gpu";
    /* AMD's XDNA calls itself a signal processor, as its sensor hubs do. */
    return code >> 16 == 0x12 || (vendor == AMD && (id == 0x1502 || id == 0x17f0)) ? "npu" : NULL;
}

/* An APU's graphics share their slot with functions of the processor. */
static bool shares_slot_with_processor(const char *folder) {
    bool shares = false;
    for (int function = 1; function < 8 && !shares; function++) {
        char *sibling = xformat("%.*s%d", (int)strlen(folder) - 1, folder, function);
        shares = number_in(sibling, "vendor") == AMD;
        free(sibling);
    }
    return shares;
}

/* PCI does not say whose memory a device uses, so this goes by where each maker puts integrated ones. */
static json_t *pci_unified(const char *folder, int64_t vendor, bool is_gpu) {
    if (vendor == INTEL)
        return json_boolean(text_starts_with(path_name(folder), "0000:00:"));
    if (vendor == AMD_GRAPHICS && is_gpu)
        return json_boolean(shares_slot_with_processor(folder));
    return vendor == AMD ? json_true() : json_null();
}

static json_t *pci_device(const char *root, const char *folder, const char *events) {
    const char *device_class = pci_class(folder);
    if (!device_class)
        return NULL;
    int64_t vendor = number_in(folder, "vendor");
    bool is_gpu = text_equals(device_class, "gpu");
    char *name = pci_name(is_gpu, (unsigned)vendor, (unsigned)number_in(folder, "device"));
    json_t *device = device_json(root, events, device_class, name);
    json_object_set_new(device, "memory_bytes", json_from_measure(number_in(folder, "mem_info_vram_total")));
    json_object_set_new(device, "unified", pci_unified(folder, vendor, is_gpu));
    free(name);
    return device;
}

/* By how one of the device tree's "compatible" strings ends. */
static const struct {
    const char *ending, *device_class, *name;
} soc_devices[] = {
    {"=qcom,adreno\n", "gpu", "Qualcomm Adreno"},   {"-cdsp-pas\n", "npu", "Qualcomm Hexagon"},
    {"=nvidia,ga10b\n", "gpu", "NVIDIA Orin GPU"},  {"-nvdla\n", "npu", "NVIDIA DLA"},
    {"=arm,mali-bifrost\n", "gpu", "Arm Mali"},     {"=arm,mali-valhall\n", "gpu", "Arm Mali"},
    {"=arm,mali-valhall-csf\n", "gpu", "Arm Mali"}, {"-rknpu\n", "npu", "Rockchip NPU"},
    {"-rknn-core\n", "npu", "Rockchip NPU"},
};

static json_t *soc_device(const char *root, const char *folder, const char *events) {
    (void)folder;
    for (size_t i = 0; i < COUNT_OF(soc_devices); i++)
        if (strstr(events, soc_devices[i].ending))
            return device_json(root, events, soc_devices[i].device_class, soc_devices[i].name);
    return NULL;
}

static void add_bus(const char *root, const char *bus, json_t *(*read)(const char *, const char *, const char *),
                    json_t *devices) {
    char *folder = path_join(root, bus);
    string_list names = {0};
    folder_list(folder, &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        char *path = path_join(folder, names.items[i]);
        char *events = system_text(path, "uevent");
        json_t *device = read(root, path, events);
        if (device) {
            json_object_set_new(device, "address", json_from_text(names.items[i]));
            json_array_append_new(devices, device);
        }
        free(events);
        free(path);
    }
    string_list_free(&names);
    free(folder);
}

void hardware_add_accelerators(const char *root, json_t *devices) {
    add_bus(root, "sys/bus/pci/devices", pci_device, devices);
    add_bus(root, "sys/bus/platform/devices", soc_device, devices);
}
