/* A checked file of state, for the store's spans and for snapshots. docs/storage.md has the format. */
#pragma once

#include "base/file.h"
#include "base/hash.h"

enum { STATE_FILE_MAX_PARTS = 4 };

typedef struct state_file {
    digest key;
    file_part parts[STATE_FILE_MAX_PARTS];
    const void *mapped; /* set by state_file_open */
    size_t mapped_size;
} state_file;

uint64_t state_file_size(const state_file *file);
hearth_status state_file_write(const char *path, const state_file *file, bool durable, hearth_error *error);
/* Maps the file and verifies all of it. Each part starts on a multiple of 8 bytes. */
hearth_status state_file_open(const char *path, state_file *file, hearth_error *error);
void state_file_close(state_file *file);
