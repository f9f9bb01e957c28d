/* Logs as prompts take them. */
#pragma once

#include "workspace/source.h"

/* Without terminal codes and secrets. */
void log_clean(const char *raw, size_t size, source *log);
/* Appends about `budget` bytes at most: failures with the lines around them, the start and the end. Each gap is
 * marked. Returns how many lines were kept. */
size_t log_condense(source *log, size_t budget, buffer *out);
/* Appends the lines that report a failure or a place, up to `limit` bytes. */
void log_failures(source *log, size_t limit, buffer *out);
