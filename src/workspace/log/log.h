/* Logs as prompts take them. */
#pragma once

#include "workspace/source.h"

/* Without terminal codes and secrets. Paths inside `root` become names, as the rest of the prompt has them. */
void log_clean(const char *raw, size_t size, const char *root, source *log);
/* Appends about `budget` bytes at most: the first failure with the lines around it, a line on some others, the start
 * and the end. Each gap is marked. Returns how many lines were kept. */
size_t log_condense(source *log, size_t budget, buffer *out);
/* Appends the lines that tell the first failure, up to `limit` bytes. Nothing if the log reports none. */
void log_first_failure(source *log, size_t limit, buffer *out);
