/* The two hashes that the hub names files by. */
#pragma once

#include "models/acquire.h"
#include "models/hasher.h"

typedef struct checksum_text {
    char text[2 * HASHER_MAX_SIZE + 1];
} checksum_text;

void checksum_restart(hasher *sum);
void checksum_start_git_blob(hasher *sum, uint64_t size);
hearth_status checksum_add_file(hasher *sum, const char *path, const model_observer *observer, hearth_error *error);
checksum_text checksum_finish(hasher *sum);

/* An array with "name", "bytes" and "sha256" for each file in the folder whose name `wanted`, if given, accepts. */
hearth_status checksum_folder(const char *folder, bool (*wanted)(const char *name), const model_observer *observer,
                              json_t **files, hearth_error *error);
