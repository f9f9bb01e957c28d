#pragma once

#include "cli/command.h"
#include "workspace/edit/edit.h"

/* Has the model propose the change that the request's question asks for, with one chance to correct itself. Writes
 * nothing. `result` and `changes` start empty; free them even after a failure. */
hearth_status propose_edit(json_t *request, json_t **result, edit_changes *changes, hearth_error *error);
