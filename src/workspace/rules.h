/* What never reaches a prompt unasked. */
#pragma once

#include "base/buffer.h"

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
/* Appends the text with private keys and access tokens replaced. Every line stays where it was. */
void append_without_secrets(buffer *out, const char *text, size_t size);
