/* Every rule that keeps a name of one workspace out, for the scan. workspace.h has the rest of the calls. */
#pragma once

#include "workspace/rules.h"
#include "workspace/workspace.h"

/* For a name whose folders have passed already. */
exclusion ignores_judge(workspace_ignores *ignores, const char *name, bool is_folder);
