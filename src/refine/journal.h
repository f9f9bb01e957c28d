/* The model's answers so far, kept in the cache so that an interrupted run goes on where it stopped. One that is
 * damaged counts up to the damage. */
#pragma once

#include "base/hash.h"
#include "base/json.h"

#include <uv.h>

typedef struct refine_journal {
    char *path;
    uv_file file;
    int64_t size;
    json_t *answers; /* an array of those that earlier runs left */
} refine_journal;

/* `key` stands for all that decides the answers. HEARTH_BUSY while another process has the same one open.
 * Close it even after a failure. */
hearth_status refine_journal_open(digest key, refine_journal *journal, hearth_error *error);
hearth_status refine_journal_add(refine_journal *journal, const json_t *answer, hearth_error *error);
/* Also takes a zeroed one. A finished one is removed. */
void refine_journal_close(refine_journal *journal, bool finished);
