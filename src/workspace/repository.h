/* A workspace's git data, read through libgit2, which runs no hook, filter command or helper. Only objects and ignore
 * rules are read: working files never pass through git. */
#pragma once

#include "workspace/source.h"

#include <git2.h>

/* A folder without a usable repository gets an empty one, which still has the user's settings. */
hearth_status repository_open(const char *root, git_repository **repository, hearth_error *error);
/* The files outside the work tree that hold ignore rules, the weakest first. */
void repository_rule_files(git_repository *repository, string_list *paths);

/* Whether committed files are absent by design. */
bool repository_is_sparse(git_repository *repository);

/* Zero where there is no commit. */
git_oid repository_head(git_repository *repository);
/* NULL where it cannot be read. */
git_tree *repository_tree(git_repository *repository, const git_oid *commit);
digest repository_blob_version(const char *text, size_t size);
digest repository_id_version(const git_oid *id);
/* False unless the tree has a text file of that name. Free `out` in any case. */
bool repository_read(git_repository *repository, const git_tree *tree, const char *name, source *out);
