/* Moves a set of files between their two versions. */
#pragma once

#include "workspace/edit/edit.h"

typedef enum file_version { VERSION_OTHER, VERSION_BEFORE, VERSION_AFTER } file_version;

hearth_status change_version(const char *root, const file_change *change, file_version *version, hearth_error *error);
/* How many of the folders above a new file would have to be made. */
int64_t change_missing_folders(const char *root, const file_change *change);
/* Removes up to `count` of the folders above it, while they are empty. */
void change_remove_folders(const char *root, const file_change *change, int64_t count);

/* Brings the files to the `wanted` version. All new content is on disk before the first is replaced. Going back, a
 * file in neither version is left alone; going forward it is HEARTH_MISMATCH. */
hearth_status changes_switch(const char *root, const edit_changes *changes, file_version wanted, hearth_error *error);
