/* POST /v1/responses. Nothing is stored: a client sends the whole conversation each time. */
#pragma once

#include "api/openai/common.h"

/* Also fills `declared_tools`, each with "name", "type" and maybe "namespace". */
hearth_status responses_translate(exchange *call);
