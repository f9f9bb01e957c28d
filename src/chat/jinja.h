/* Runs a template that nobody vouches for, within limits on work and size that grow with its input. */
#pragma once

#include "base/json.h"
#include "chat/glue.h"

/* strftime for the start of the local day. Templates put the date near the top, where the time of day would keep
 * all state from being reused. */
size_t jinja_today(const char *format, char *out, size_t capacity);
hearth_status jinja_compile(const char *source, glue_template **compiled, hearth_error *error);
/* Replaces the text in `out`. HEARTH_INVALID if the template rejects the variables, HEARTH_TOO_LARGE past a limit. */
hearth_status jinja_render(const glue_template *compiled, const json_t *variables, buffer *out, hearth_error *error);
