#include "silicon/certify/sensors.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

/* -1 for a file that is absent or, as energy counters often are, for root alone. */
static int64_t read_sensor(const char *path) {
    buffer text = {0};
    file_read(path, 64 * KIB, &text, NULL);
    char *end = NULL;
    int64_t number = strtoll(buffer_text(&text), &end, 10);
    bool valid = end != buffer_text(&text) && number >= 0;
    buffer_free(&text);
    return valid ? number : -1;
}

/* Appends each folder/ENTRY/name that exists. */
static void find_files(const char *root, const char *folder, const char *name, string_list *paths) {
    char *parent = path_join(root, folder);
    string_list entries = {0};
    folder_list(parent, &entries, NULL);
    for (size_t i = 0; i < entries.count; i++) {
        char *path = xformat("%s/%s/%s", parent, entries.items[i], name);
        if (file_stat(path).kind == FILE_REGULAR)
            LIST_PUSH(paths, xstrdup(path));
        free(path);
    }
    string_list_free(&entries);
    free(parent);
}

/* Cores and graphics are zones inside a package, and some packages are listed again through another interface. */
static bool is_package(const char *zone) {
    char *path = path_join(zone, "name");
    buffer name = {0};
    file_read(path, 64 * KIB, &name, NULL);
    bool counts = text_starts_with(buffer_text(&name), "package") && !strstr(path_name(zone), "mmio");
    buffer_free(&name);
    free(path);
    return counts;
}

static void add_counter(sensors *found, const char *path) {
    char *zone = path_parent(path), *range = path_join(zone, "max_energy_range_uj");
    if (read_sensor(path) >= 0 && (!text_ends_with(path, "energy_uj") || is_package(zone)))
        LIST_PUSH(&found->counters, (energy_counter){.path = xstrdup(path), .range = read_sensor(range)});
    free(range);
    free(zone);
}

void sensors_open(sensors *found, const char *root) {
    *found = (sensors){0};
    string_list counters = {0};
    find_files(root, "sys/class/powercap", "energy_uj", &counters);
    find_files(root, "sys/class/hwmon", "energy1_input", &counters);
    for (size_t i = 0; i < counters.count; i++)
        add_counter(found, counters.items[i]);
    string_list_free(&counters);
    find_files(root, "sys/class/thermal", "temp", &found->thermometers);
    find_files(root, "sys/class/hwmon", "temp1_input", &found->thermometers);
}

void sensors_close(sensors *found) {
    for (size_t i = 0; i < found->counters.count; i++)
        free(found->counters.items[i].path);
    free(found->counters.items);
    string_list_free(&found->thermometers);
}

void sensors_sample(sensors *found) {
    for (size_t i = 0; i < found->counters.count; i++) {
        energy_counter *counter = &found->counters.items[i];
        int64_t now = read_sensor(counter->path);
        if (now < 0)
            continue;
        int64_t spent = now >= counter->last ? now - counter->last : MAX(counter->range - counter->last, 0) + now;
        found->joules += (double)spent / 1e6;
        counter->last = now;
    }
    for (size_t i = 0; i < found->thermometers.count; i++) {
        int64_t now = read_sensor(found->thermometers.items[i]);
        found->hottest = MAX(found->hottest, now);
    }
}

void sensors_start(sensors *found) {
    found->hottest = -1;
    sensors_sample(found);
    found->joules = 0;
}

void sensors_describe(sensors *found, json_t *section) {
    sensors_sample(found);
    /* A counter that stands still, as in many virtual machines, measures nothing. */
    json_object_set_new(section, "energy_joules", found->joules > 0 ? json_real(found->joules) : json_null());
    json_object_set_new(section, "temperature_peak_c",
                        found->hottest > 0 ? json_real((double)found->hottest / 1000) : json_null());
}

int64_t child_process_count(const char *root) {
    string_list lists = {0};
    buffer ids = {0};
    find_files(root, "proc/self/task", "children", &lists);
    for (size_t i = 0; i < lists.count; i++)
        file_read(lists.items[i], MIB, &ids, NULL);
    int64_t count = lists.count ? 0 : -1;
    for (const char *at = buffer_text(&ids); *at; at++)
        count += *at == ' ';
    buffer_free(&ids);
    string_list_free(&lists);
    return count;
}
