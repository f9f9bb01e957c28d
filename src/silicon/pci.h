#pragma once

#include "base/memory.h"

enum { INTEL = 0x8086, AMD = 0x1022, AMD_GRAPHICS = 0x1002, NVIDIA = 0x10de };

/* Such as "Intel NPU 8086:7d1d", on every system: the starting profiles match these words. */
static inline char *pci_name(bool is_gpu, unsigned vendor, unsigned device) {
    const char *maker = vendor == INTEL                           ? "Intel"
                        : vendor == AMD || vendor == AMD_GRAPHICS ? "AMD"
                        : vendor == NVIDIA                        ? "NVIDIA"
                                                                  : "PCI";
    return xformat("%s %s %04x:%04x", maker, is_gpu ? "GPU" : "NPU", vendor, device);
}
