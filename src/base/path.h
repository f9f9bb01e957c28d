/* Paths, and where Hearth keeps things. The caller frees each returned path. */
#pragma once

#include "base/memory.h"

NEVER_NULL char *path_join(const char *folder, const char *name);
/* "." for a bare name; a root is its own parent. */
NEVER_NULL char *path_parent(const char *path);
/* The last part, inside `path`. */
NEVER_NULL const char *path_name(const char *path);
bool path_is_absolute(const char *path);
/* Turns the system's other separators into '/'. */
void path_use_slashes(char *path);
/* Absolute, without links, and with '/' between its parts. The file must exist. */
hearth_status path_resolve(const char *path, char **resolved, hearth_error *error);

/* Settings; what users made (conversations, pins, models, profiles); what can be rebuilt; sockets and logs. */
typedef enum home_kind { HOME_CONFIG, HOME_DATA, HOME_CACHE, HOME_STATE } home_kind;

/* `name` under the XDG folder of that kind, or under $HEARTH_HOME. Nothing is made. */
NEVER_NULL char *home_path(home_kind kind, const char *name);
/* The same for a folder, which is made for this user alone. */
hearth_status home_folder(home_kind kind, const char *name, char **path, hearth_error *error);
/* `name` under the tree that this code was loaded from, such as "share/hearth/catalog.json". In an engine's module,
 * that tree is lib/hearth. */
NEVER_NULL char *installed_path(const char *name);
/* The same for a program, whose name may need a suffix. */
NEVER_NULL char *installed_program(const char *name);
