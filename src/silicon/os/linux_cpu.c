#include "base/text.h"
#include "silicon/memory.h"
#include "silicon/os/linux.h"

/* Arm reports numbers in place of a name. */
static const struct {
    const char *implementer, *part, *name;
} arm_cores[] = {
    {"0x41", "0xd03", "Cortex-A53"},  {"0x41", "0xd05", "Cortex-A55"},     {"0x41", "0xd08", "Cortex-A72"},
    {"0x41", "0xd0b", "Cortex-A76"},  {"0x41", "0xd41", "Cortex-A78"},     {"0x41", "0xd42", "Cortex-A78AE"},
    {"0x41", "0xd0c", "Neoverse-N1"}, {"0x41", "0xd40", "Neoverse-V1"},    {"0x41", "0xd49", "Neoverse-N2"},
    {"0x41", "0xd4f", "Neoverse-V2"}, {"0x51", "0x001", "Qualcomm Oryon"},
};

static char *core_name(const char *entry) {
    char *implementer = system_field(entry, "CPU implementer"), *part = system_field(entry, "CPU part"), *name = NULL;
    for (size_t i = 0; i < COUNT_OF(arm_cores) && !name; i++)
        if (text_equals(arm_cores[i].implementer, implementer) && text_equals(arm_cores[i].part, part))
            name = xstrdup(arm_cores[i].name);
    if (!name)
        name = *part ? xformat("Arm part %s by %s", part, implementer) : system_field(entry, "model name");
    free(part);
    free(implementer);
    return name;
}

/* Those that matter to inference. */
static json_t *instruction_sets(const char *cpuinfo) {
    static const char *const x86[] = {"sse4_2", "avx", "fma", "f16c", "amx", NULL};
    static const char *const arm[] = {"asimd", "i8mm", "bf16", "sve", "sme", NULL};
    bool is_arm = strstr(cpuinfo, "\nFeatures") != NULL;
    char *flags = system_field(cpuinfo, is_arm ? "Features" : "flags"), *rest = NULL;
    json_t *sets = json_array();
    for (char *flag = strtok_r(flags, " ", &rest); flag; flag = strtok_r(NULL, " ", &rest))
        for (const char *const *start = is_arm ? arm : x86; *start; start++)
            if (text_starts_with(flag, *start))
                json_array_append_new(sets, json_from_text(flag));
    free(flags);
    return sets;
}

typedef struct cpu_census {
    json_t *threads_by_name;
    json_t *cores; /* the keys are lists of sibling threads */
    int64_t threads;
} cpu_census;

static void count_thread(const char *root, const char *entry, cpu_census *census) {
    char *number = system_field(entry, "processor"), *name = core_name(entry);
    char *path = xformat("sys/devices/system/cpu/cpu%ld/topology/thread_siblings_list", strtol(number, NULL, 10));
    char *siblings = system_text(root, path);
    if (*number) {
        census->threads++;
        json_object_set_new(census->threads_by_name, name,
                            json_integer(json_integer_at(census->threads_by_name, name, 0) + 1));
        if (*siblings)
            json_object_set(census->cores, siblings, json_true());
    }
    free(siblings);
    free(path);
    free(name);
    free(number);
}

static json_t *joined_names(json_t *threads_by_name) {
    buffer text = {0};
    const char *name;
    json_t *count;
    json_object_foreach (threads_by_name, name, count) {
        if (json_object_size(threads_by_name) > 1)
            buffer_format(&text, "%s%d x ", text.size ? " + " : "", (int)json_integer_value(count));
        buffer_puts(&text, name);
    }
    return system_json(buffer_take(&text));
}

json_t *hardware_cpu(const char *root) {
    char *cpuinfo = system_text(root, "proc/cpuinfo");
    json_t *sets = instruction_sets(cpuinfo);
    cpu_census census = {json_object(), json_object(), 0};
    for (char *entry = cpuinfo, *end; entry; entry = end ? end + 2 : NULL) {
        if ((end = strstr(entry, "\n\n")))
            *end = '\0';
        count_thread(root, entry, &census);
    }
    int64_t cores = (int64_t)json_object_size(census.cores);
    json_t *cpu = json_pack("{s:s, s:o, s:n, s:n, s:o, s:b, s:o, s:o, s:o, s:o}", "class", "cpu", "name",
                            joined_names(census.threads_by_name), "driver", "driver_version", "memory_bytes",
                            json_from_measure(system_memory_read(root).total), "unified", true, "cores",
                            json_from_measure(cores ? cores : -1), "threads",
                            json_from_measure(census.threads ? census.threads : -1), "efficiency_threads",
                            system_json(system_text(root, "sys/devices/cpu_atom/cpus")), "instruction_sets", sets);
    json_decref(census.cores);
    json_decref(census.threads_by_name);
    free(cpuinfo);
    return cpu;
}
