#pragma once

#include "workspace/rules.h"

/* What follows `folder` and a / in `path`: "" for the folder itself, NULL for a path outside it. */
const char *name_inside(const char *folder, const char *path);
/* The first rule on names that a part of `name` meets. */
exclusion exclusion_of_path(const char *name, bool is_folder);
bool is_in_version_control(const char *name);
/* Follows links. HEARTH_DENIED if they, or the path, lead out of the root. */
hearth_status name_of_path(const char *root, const char *path, char **name, hearth_error *error);
/* Without links; NULL if there is none. */
char *home_of_user(void);
/* Programs keep their logins in the home folder's hidden entries, under more names than any list could hold. A
 * workspace that is itself inside one, such as ~/.config/nvim, is not affected. */
bool is_hidden_in_home(const char *home, const char *root, const char *name);
