/* Memory, swap and zram as the system reports them. Sizes are bytes, and -1 is a value that it does not report.
 * `root` is the folder that holds proc/ and sys/: "/" for this machine. Only Linux reads it. */
#pragma once

#include "base/json.h"

typedef struct system_memory {
    int64_t total, available;
    int64_t cgroup_limit, cgroup_available; /* the tightest of this process's cgroup and those above it */
    int64_t swap_total, swap_used;
    int64_t pages_swapped_in, pages_swapped_out;   /* since boot */
    int64_t zram_capacity, zram_stored, zram_used; /* over all devices: `stored` is compressed into `used` */
    double pressure; /* the percentage of the last 10 s in which some task waited for memory */
} system_memory;

system_memory system_memory_read(const char *root);
/* What can be taken without swapping. File caches count as free. */
int64_t system_memory_usable(const system_memory *memory);
/* {"total_bytes", "available_bytes", "cgroup_limit_bytes", "cgroup_available_bytes", "usable_bytes",
 * "pressure_percent"} */
json_t *system_memory_json(const system_memory *memory);
/* {"total_bytes", "used_bytes", "pages_in", "pages_out", "zram": null or {"capacity_bytes", "stored_bytes",
 * "used_bytes"}} */
json_t *system_swap_json(const system_memory *memory);

typedef struct process_memory {
    int64_t resident, peak, swapped;
    int64_t anonymous; /* the part of `resident` that is no file cache */
} process_memory;

process_memory process_memory_read(const char *root, int pid);

/* The smaller of those that are reported. */
static inline int64_t least_known(int64_t a, int64_t b) { return a < 0 || b < 0 ? MAX(a, b) : MIN(a, b); }
/* The integer, or null for -1. */
json_t *json_from_measure(int64_t value);
