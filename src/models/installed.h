/* Where models are kept, under the data folder:
 *
 *   models/NAME/FORMAT-WEIGHTS/record.json   an artifact appears whole, by one rename
 *   models/NAME/FORMAT-WEIGHTS/files/...
 *   models/NAME/.download-REVISION/...       files from the hub, whole or not
 *   models/NAME/.work/                       what a pull or build is putting together
 *   models/.NAME.lock                        held by whoever changes the name's folder */
#pragma once

#include "models/models.h"
#include "models/names.h"

#include <uv.h>

#define RECORD_VERSION 1

/* The artifacts that the spec means, best first; every one for NULL. */
hearth_status installed_find(const model_spec *spec, model_list *found, hearth_error *error);
hearth_status installed_read(const char *name, const char *format, const char *weights, model_artifact *artifact,
                             hearth_error *error);

/* The right to change one name's folder. */
typedef struct model_folder {
    char *name, *path;
    char *work;  /* empty at first, and removed at the end */
    char *files; /* in `work`, not made yet: what model_folder_install installs */
    uv_file lock;
} model_folder;

/* HEARTH_BUSY when another process has it. Close it after a failure too. */
hearth_status model_folder_open(const char *name, model_folder *folder, hearth_error *error);
/* Installs `files` as the record's "format" and "weights", in place of any artifact that has the same. */
hearth_status model_folder_install(const model_folder *folder, json_t *record, hearth_error *error);
void model_folder_close(model_folder *folder);
