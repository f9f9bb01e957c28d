/* The names of files that never reach a prompt unasked. */
#pragma once

#include "base/memory.h"

typedef enum exclusion {
    EXCLUDED_NOT,
    EXCLUDED_IGNORED,
    EXCLUDED_SECRET,
    EXCLUDED_BINARY,
    EXCLUDED_LARGE,
    EXCLUDED_LINK,
    EXCLUDED_ODD_NAME,
    EXCLUDED_UNREADABLE,
    EXCLUDED_IN_HOME,
} exclusion;

/* Such as "ignored". */
const char *exclusion_text(exclusion reason);
/* Judges one part of a path. */
exclusion exclusion_of_name(const char *part, bool is_folder);
/* Whether the file is data in a place for secrets, such as secrets/db.txt. Code that handles secrets is not. */
bool is_secret_data(const char *name);
/* .git and its like. */
bool is_version_control(const char *part);
