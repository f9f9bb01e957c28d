/* The repo map: the most referenced files with the most referenced names that they define. It has no line numbers,
 * signatures or counts, so it stays true while bodies change. */
#pragma once

#include "workspace/index/index.h"
#include "workspace/prompt/segment.h"

/* A segment with "entries": {path: {"outline", "names"}} and "is_partial". NULL if there is nothing to show. */
json_t *map_make(hearth_model *model, const workspace_index *index, size_t budget);
/* Appends a segment for each entry that is no longer true. False if a file in the map must no longer be shown. */
bool map_corrections(hearth_model *model, const workspace_index *index, const json_t *map, json_t *corrections);
