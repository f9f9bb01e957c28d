#include "silicon/memory.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

/* "" for a file that cannot be read. */
static char *read_text(const char *folder, const char *name) {
    char *path = path_join(folder, name);
    buffer text = {0};
    if (file_read(path, MIB, &text, NULL) != HEARTH_OK)
        buffer_free(&text);
    free(path);
    return buffer_take(&text);
}

static int64_t leading_number(const char *text) {
    char *end = NULL;
    int64_t number = strtoll(text, &end, 10);
    return end == text || number < 0 ? -1 : number;
}

static int64_t read_number(const char *folder, const char *name) {
    char *text = read_text(folder, name);
    int64_t number = leading_number(text);
    free(text);
    return number;
}

static const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return *line ? line + 1 : line;
}

/* The number after the label that starts a line. */
static int64_t field(const char *text, const char *label) {
    for (const char *line = text; *line; line = next_line(line))
        if (text_starts_with(line, label))
            return leading_number(line + strlen(label));
    return -1;
}

static int64_t kib_field(const char *text, const char *label) {
    int64_t number = field(text, label);
    return number < 0 || number > INT64_MAX / 1024 ? -1 : number * 1024;
}

typedef struct cgroup_layout {
    const char *marker; /* what precedes the path in proc/self/cgroup */
    const char *mount, *hard_limit, *soft_limit, *usage, *active_cache, *inactive_cache;
} cgroup_layout;

static const cgroup_layout cgroup_layouts[] = {
    {"0::/", "sys/fs/cgroup", "memory.max", "memory.high", "memory.current", "active_file ", "inactive_file "},
    {":memory:/", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.memsw.limit_in_bytes",
     "memory.usage_in_bytes", "total_active_file ", "total_inactive_file "},
};

static void read_cgroup(const char *folder, const cgroup_layout *layout, system_memory *memory) {
    const int64_t unlimited = (int64_t)1 << 60; /* version 1 spells "none" as a huge number */
    int64_t limit = least_known(read_number(folder, layout->hard_limit), read_number(folder, layout->soft_limit));
    if (limit < 0 || limit >= unlimited)
        return;
    char *counts = read_text(folder, "memory.stat");
    int64_t active = field(counts, layout->active_cache);
    int64_t inactive = field(counts, layout->inactive_cache);
    int64_t used = read_number(folder, layout->usage) - MAX(active, 0) - MAX(inactive, 0);
    memory->cgroup_limit = least_known(memory->cgroup_limit, limit);
    memory->cgroup_available = least_known(memory->cgroup_available, MAX(limit - MAX(used, 0), 0));
    free(counts);
}

/* A limit may be set at any level, and a container sees only the top one. */
static void read_cgroups(const char *root, const char *membership, const cgroup_layout *layout, system_memory *memory) {
    const char *group = strstr(membership, layout->marker);
    if (!group)
        return;
    group += strlen(layout->marker);
    for (size_t size = strcspn(group, "\n");;) {
        char *folder = xformat("%s/%s/%.*s", root, layout->mount, (int)size, group);
        read_cgroup(folder, layout, memory);
        free(folder);
        if (size == 0)
            return;
        do
            size--;
        while (size > 0 && group[size] != '/');
    }
}

static void read_zram_device(const char *folder, system_memory *memory) {
    int64_t capacity = read_number(folder, "disksize");
    if (capacity <= 0)
        return;
    /* mm_stat starts with the original size, the compressed size, and the memory used with overhead. */
    char *counts = read_text(folder, "mm_stat");
    int64_t numbers[3];
    char *next = counts;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = strtoll(next, &next, 10);
    memory->zram_capacity = MAX(memory->zram_capacity, 0) + capacity;
    if (next != counts) {
        memory->zram_stored = MAX(memory->zram_stored, 0) + numbers[0];
        memory->zram_used = MAX(memory->zram_used, 0) + numbers[2];
    }
    free(counts);
}

static void read_zram(const char *root, system_memory *memory) {
    char *devices = path_join(root, "sys/block");
    string_list names = {0};
    folder_list(devices, &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        char *folder = path_join(devices, names.items[i]);
        if (text_starts_with(names.items[i], "zram"))
            read_zram_device(folder, memory);
        free(folder);
    }
    string_list_free(&names);
    free(devices);
}

static double read_pressure(const char *root) {
    const char label[] = "some avg10=";
    char *text = read_text(root, "proc/pressure/memory");
    double pressure = text_starts_with(text, label) ? strtod(text + strlen(label), NULL) : -1;
    free(text);
    return pressure;
}

system_memory system_memory_read(const char *root) {
    char *sizes = read_text(root, "proc/meminfo");
    char *counters = read_text(root, "proc/vmstat");
    char *membership = read_text(root, "proc/self/cgroup");
    int64_t swap_free = kib_field(sizes, "SwapFree:");
    system_memory memory = {
        .total = kib_field(sizes, "MemTotal:"),
        .available = kib_field(sizes, "MemAvailable:"),
        .cgroup_limit = -1,
        .cgroup_available = -1,
        .swap_total = kib_field(sizes, "SwapTotal:"),
        .pages_swapped_in = field(counters, "pswpin "),
        .pages_swapped_out = field(counters, "pswpout "),
        .zram_capacity = -1,
        .zram_stored = -1,
        .zram_used = -1,
        .pressure = read_pressure(root),
    };
    memory.swap_used = memory.swap_total < 0 || swap_free < 0 ? -1 : memory.swap_total - swap_free;
    for (size_t i = 0; i < COUNT_OF(cgroup_layouts); i++)
        read_cgroups(root, membership, &cgroup_layouts[i], &memory);
    read_zram(root, &memory);
    free(membership);
    free(counters);
    free(sizes);
    return memory;
}

process_memory process_memory_read(const char *root, int pid) {
    char *name = xformat("proc/%d/status", pid);
    char *text = read_text(root, name);
    process_memory memory = {.resident = kib_field(text, "VmRSS:"),
                             .peak = kib_field(text, "VmHWM:"),
                             .swapped = kib_field(text, "VmSwap:"),
                             .anonymous = kib_field(text, "RssAnon:")};
    free(text);
    free(name);
    return memory;
}
