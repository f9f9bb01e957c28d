/* The code behind a failure: the lines that its report names, and the functions that they lead to. */
#pragma once

#include "workspace/search/excerpts.h"

/* `query` and `ranked` are those of the report. Nothing is found if it leads to no line and no function. */
void trail_find(const workspace_index *index, const char *report, const search_query *query, const ranking *ranked,
                excerpts *out);
