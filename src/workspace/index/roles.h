/* What a file is for, judged by its path. */
#pragma once

#include "base/text.h"

typedef enum file_role { ROLE_CODE, ROLE_TEST, ROLE_DOCUMENT, ROLE_OTHER, ROLE_FOREIGN } file_role;

/* ROLE_FOREIGN is what nobody here writes by hand: vendored, generated and locked. */
file_role role_of(const char *name);
/* The extension, in `name`, if it is a programming language's; else NULL. */
const char *code_extension(const char *name);
/* Equal for a test and the file that it is named after. */
uint32_t subject_of(const char *name);
