#include "silicon/hardware.h"

#include "base/os/windows.h"
#include "base/text.h"
#include "silicon/memory.h"
#include "silicon/pci.h"

#include <setupapi.h>
#include <stdio.h>

enum { TEXT_UNITS = 512 };

static json_t *registry_text(HKEY key, const wchar_t *folder, const wchar_t *name) {
    wchar_t units[TEXT_UNITS];
    DWORD size = sizeof units;
    return RegGetValueW(key, folder, name, RRF_RT_REG_SZ, NULL, units, &size) ? json_null()
                                                                              : system_json(windows_utf8(units));
}

/* By their numbers for IsProcessorFeaturePresent, and under Linux's names. */
static json_t *instruction_sets(void) {
    static const struct {
        DWORD feature;
        const char *name;
    } sets[] = {{38, "sse4_2"}, {39, "avx"},     {40, "avx2"}, {41, "avx512f"},
                {29, "asimd"},  {43, "asimddp"}, {46, "sve"},  {47, "sve2"}};
    json_t *present = json_array();
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        if (IsProcessorFeaturePresent(sets[i].feature))
            json_array_append_new(present, json_string(sets[i].name));
    return present;
}

/* The numbers of the threads on cores of less than the highest class, with commas between. */
static json_t *efficiency_threads(const core_list *cores) {
    BYTE highest = 0;
    for (size_t i = 0; i < cores->count; i++)
        highest = MAX(highest, cores->items[i].EfficiencyClass);
    buffer text = {0};
    for (const PROCESSOR_RELATIONSHIP *core = cores->items; core < cores->items + cores->count; core++)
        for (int bit = 0; bit < 64 && core->EfficiencyClass < highest; bit++)
            if (core->GroupMask[0].Mask >> bit & 1)
                buffer_format(&text, "%s%d", text.size ? "," : "", core->GroupMask[0].Group * 64 + bit);
    return system_json(buffer_take(&text));
}

json_t *hardware_cpu(const char *root) {
    core_list cores = {0};
    windows_cores(&cores);
    json_t *cpu =
        json_pack("{s:s, s:o, s:n, s:n, s:o, s:b, s:o, s:i, s:o, s:o}", "class", "cpu", "name",
                  registry_text(HKEY_LOCAL_MACHINE, L"HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\0",
                                L"ProcessorNameString"),
                  "driver", "driver_version", "memory_bytes", json_from_measure(system_memory_read(root).total),
                  "unified", true, "cores", json_from_measure(cores.count ? (int64_t)cores.count : -1), "threads",
                  (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), "efficiency_threads", efficiency_threads(&cores),
                  "instruction_sets", instruction_sets());
    free(cores.items);
    return cpu;
}

static json_t *device_text(HDEVINFO devices, SP_DEVINFO_DATA *device, DWORD property) {
    wchar_t units[TEXT_UNITS] = L"";
    SetupDiGetDeviceRegistryPropertyW(devices, device, property, NULL, (BYTE *)units, sizeof units - sizeof *units,
                                      NULL);
    return system_json(windows_utf8(units));
}

static void add_driver(HDEVINFO devices, SP_DEVINFO_DATA *device, json_t *described) {
    HKEY driver = SetupDiOpenDevRegKey(devices, device, DICS_FLAG_GLOBAL, 0, DIREG_DRV, KEY_READ);
    if (driver == INVALID_HANDLE_VALUE)
        return;
    int64_t bytes = 0;
    DWORD size = sizeof bytes;
    if (RegGetValueW(driver, NULL, L"HardwareInformation.qwMemorySize", RRF_RT_QWORD, NULL, &bytes, &size) == 0)
        json_object_set_new(described, "memory_bytes", json_from_measure(bytes));
    json_object_set_new(described, "driver_version", registry_text(driver, NULL, L"DriverVersion"));
    RegCloseKey(driver);
}

/* NULL for what is on no bus, such as a remote desktop's display. An NPU always uses the system's memory. */
static json_t *describe_device(HDEVINFO devices, SP_DEVINFO_DATA *device, bool is_gpu) {
    char address[TEXT_UNITS] = "";
    SetupDiGetDeviceInstanceIdA(devices, device, address, sizeof address, NULL);
    unsigned vendor = 0, id = 0;
    bool on_pci = sscanf(address, "PCI\\VEN_%4x&DEV_%4x", &vendor, &id) == 2;
    if (!on_pci && !text_starts_with(address, "ACPI\\"))
        return NULL;
    char *name = on_pci ? pci_name(is_gpu, vendor, id) : NULL;
    json_t *description = device_text(devices, device, SPDRP_DEVICEDESC);
    json_t *described =
        json_pack("{s:s, s:s?, s:o, s:o, s:n, s:n, s:o, s:o}", "class", is_gpu ? "gpu" : "npu", "name",
                  name ? name : json_string_value(description), "description", description, "driver",
                  device_text(devices, device, SPDRP_SERVICE), "driver_version", "memory_bytes", "unified",
                  is_gpu && on_pci ? json_null() : json_true(), "address", json_from_text(address));
    add_driver(devices, device, described);
    free(name);
    return described;
}

/* A device gets its class from its driver, so an NPU without one is not found. */
static void add_class(const GUID *device_class, bool is_gpu, json_t *found) {
    HDEVINFO devices = SetupDiGetClassDevsW(device_class, NULL, NULL, DIGCF_PRESENT);
    if (devices == INVALID_HANDLE_VALUE)
        return;
    SP_DEVINFO_DATA device = {.cbSize = sizeof device};
    for (DWORD i = 0; SetupDiEnumDeviceInfo(devices, i, &device); i++)
        json_array_append_new(found, describe_device(devices, &device, is_gpu));
    SetupDiDestroyDeviceInfoList(devices);
}

json_t *hardware_read(const char *root) {
    static const GUID displays = {0x4d36e968, 0xe325, 0x11ce, {0xbf, 0xc1, 0x08, 0x00, 0x2b, 0xe1, 0x03, 0x18}};
    static const GUID accelerators = {0xf01a9d53, 0x3ff6, 0x48d2, {0x9f, 0x97, 0xc8, 0xa7, 0x00, 0x4b, 0xe1, 0x0c}};
    json_t *devices = json_pack("[o]", hardware_cpu(root));
    add_class(&displays, true, devices);
    add_class(&accelerators, false, devices);
    uv_utsname_t system;
    bool is_named = uv_os_uname(&system) == 0;
    return json_pack("{s:s, s:s, s:o, s:o, s:o, s:[], s:o}", "os", os_name, "arch", os_arch(), "distribution",
                     json_from_text(is_named ? system.version : NULL), "kernel",
                     json_from_text(is_named ? system.release : NULL), "board",
                     registry_text(HKEY_LOCAL_MACHINE, L"HARDWARE\\DESCRIPTION\\System\\BIOS", L"SystemProductName"),
                     "compatible", "devices", devices);
}
