#include "silicon/memory.h"

int64_t system_memory_usable(const system_memory *memory) {
    return least_known(memory->available, memory->cgroup_available);
}

json_t *json_from_measure(int64_t value) { return value < 0 ? json_null() : json_integer(value); }

json_t *system_memory_json(const system_memory *memory) {
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "total_bytes", json_from_measure(memory->total),
                     "available_bytes", json_from_measure(memory->available), "cgroup_limit_bytes",
                     json_from_measure(memory->cgroup_limit), "cgroup_available_bytes",
                     json_from_measure(memory->cgroup_available), "usable_bytes",
                     json_from_measure(system_memory_usable(memory)), "pressure_percent",
                     memory->pressure < 0 ? json_null() : json_real(memory->pressure));
}

json_t *system_swap_json(const system_memory *memory) {
    json_t *zram =
        memory->zram_capacity < 0
            ? json_null()
            : json_pack("{s:o, s:o, s:o}", "capacity_bytes", json_from_measure(memory->zram_capacity), "stored_bytes",
                        json_from_measure(memory->zram_stored), "used_bytes", json_from_measure(memory->zram_used));
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "total_bytes", json_from_measure(memory->swap_total), "used_bytes",
                     json_from_measure(memory->swap_used), "pages_in", json_from_measure(memory->pages_swapped_in),
                     "pages_out", json_from_measure(memory->pages_swapped_out), "zram", zram);
}
