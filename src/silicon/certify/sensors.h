/* Energy, temperature and helper processes, where the system reports them. `root` holds proc/ and sys/. */
#pragma once

#include "base/json.h"

typedef struct energy_counter {
    char *path;
    int64_t last, range; /* microjoules; it wraps at `range` */
} energy_counter;

typedef struct sensors {
    LIST(energy_counter) counters;
    string_list thermometers;
    double joules;
    int64_t hottest; /* thousandths of a degree, or -1 */
} sensors;

void sensors_open(sensors *found, const char *root);
void sensors_close(sensors *found);
/* Starts a stretch. Sample it every few seconds, so that no counter wraps twice. */
void sensors_start(sensors *found);
void sensors_sample(sensors *found);
/* Sets the stretch's "energy_joules" and "temperature_peak_c", each null without a sensor. */
void sensors_describe(sensors *found, json_t *section);

/* How many child processes this one has, or -1. */
int64_t child_process_count(const char *root);
