/* The files below, as `silicon probe --root` takes copies of them: the machine can always be shown. */
#include "fuzz.h"

#include "silicon/hardware.h"
#include "silicon/memory.h"

static void run(const part *parts) {
    static const char *const files[MOST_PARTS] = {"proc/meminfo",   "proc/cpuinfo",     "sys/devices/cpu_atom/cpus",
                                                  "etc/os-release", "proc/self/cgroup", "sys/block/zram0/mm_stat"};
    for (size_t i = 0; i < MOST_PARTS; i++)
        part_write(parts[i], files[i]);
    system_memory memory = system_memory_read(".");
    json_t *shown = json_pack("[o, o, o]", hardware_read("."), system_memory_json(&memory), system_swap_json(&memory));
    REQUIRE(shown);
    json_decref(shown);
}

const fuzz_target target_system = {"system", run};
