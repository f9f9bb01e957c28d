/* Git's ignore rules for a workspace, with or without git: the exclude files of its repository and of those inside it,
 * and every .gitignore. A rule file is read when a name below it is asked about, so ask in path order. */
#pragma once

#include "base/memory.h"

typedef struct gitignore gitignore;

NEVER_NULL gitignore *gitignore_open(const char *root);
/* Whether the name, or a folder above it, is ignored. True also where the rules cannot be applied. */
bool gitignore_matches(gitignore *rules, const char *name, bool is_folder);
void gitignore_close(gitignore *rules);
