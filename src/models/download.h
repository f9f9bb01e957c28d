#pragma once

#include "models/hub.h"

/* Puts each file under `folder`, at its path in the repository, and checks it against its hash. What is already
 * there is checked and continued. Refuses at once if the disk cannot take the rest and `spare_bytes` more.
 * `described` gets the record's entry for each file. */
hearth_status download_files(const hub_listing *listing, const hub_choice *files, const char *folder,
                             uint64_t spare_bytes, const model_observer *observer, json_t *described,
                             hearth_error *error);
