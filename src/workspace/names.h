#pragma once

#include "workspace/rules.h"

/* What follows `folder` and a / in `path`: "" for the folder itself, NULL for a path outside it. */
const char *name_inside(const char *folder, const char *path);
/* Whether `ending` is the whole of `path`, or its last parts. */
bool name_ends_with(const char *path, const char *ending);
/* The first rule on names that a part of `name` meets. */
exclusion exclusion_of_path(const char *name, bool is_folder);
bool is_in_version_control(const char *name);
/* Follows links. HEARTH_DENIED if they, or the path, lead out of the root. */
hearth_status name_of_path(const char *root, const char *path, char **name, hearth_error *error);
