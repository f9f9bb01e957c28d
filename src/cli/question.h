#pragma once

#include "cli/command.h"

/* A request of workspace/ask.h with the call's shared options. Its question is the call's arguments, if any. */
hearth_status question_request(const cli_call *call, const char *op, json_t **request, hearth_error *error);
