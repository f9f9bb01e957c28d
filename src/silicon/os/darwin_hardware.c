/* Untested: this has only been compiled. The GPU is left to the engines to list. */
#include "silicon/hardware.h"

#include "base/os.h"
#include "silicon/memory.h"

#include <sys/sysctl.h>

static json_t *text_named(const char *name) {
    char text[256] = "";
    size_t size = sizeof text - 1;
    sysctlbyname(name, text, &size, NULL, 0);
    return system_json(xstrdup(text));
}

static int number_named(const char *name) {
    int number = 0;
    size_t size = sizeof number;
    return sysctlbyname(name, &number, &size, NULL, 0) == 0 ? number : -1;
}

/* Under Linux's names. */
static json_t *instruction_sets(void) {
    static const char *const sets[][2] = {
        {"hw.optional.avx1_0", "avx"},
        {"hw.optional.avx2_0", "avx2"},
        {"hw.optional.avx512f", "avx512f"},
        {"hw.optional.neon", "asimd"},
        {"hw.optional.arm.FEAT_DotProd", "asimddp"},
        {"hw.optional.arm.FEAT_I8MM", "i8mm"},
        {"hw.optional.arm.FEAT_BF16", "bf16"},
        {"hw.optional.arm.FEAT_SME", "sme"},
    };
    json_t *present = json_array();
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        if (number_named(sets[i][0]) > 0)
            json_array_append_new(present, json_string(sets[i][1]));
    return present;
}

json_t *hardware_cpu(const char *root) {
    return json_pack("{s:s, s:o, s:n, s:n, s:o, s:b, s:o, s:o, s:n, s:o}", "class", "cpu", "name",
                     text_named("machdep.cpu.brand_string"), "driver", "driver_version", "memory_bytes",
                     json_from_measure(system_memory_read(root).total), "unified", true, "cores",
                     json_from_measure(number_named("hw.physicalcpu")), "threads",
                     json_from_measure(number_named("hw.logicalcpu")), "efficiency_threads", "instruction_sets",
                     instruction_sets());
}

json_t *hardware_read(const char *root) {
    return json_pack("{s:s, s:s, s:o, s:o, s:o, s:[], s:[o]}", "os", os_name, "arch", os_arch(), "distribution",
                     text_named("kern.osproductversion"), "kernel", text_named("kern.osrelease"), "board",
                     text_named("hw.model"), "compatible", "devices", hardware_cpu(root));
}
