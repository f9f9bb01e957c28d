/* A cue's timing line. It is checked, and never rewritten. */
#pragma once

#include <stdbool.h>

#define TIMING_EXAMPLE "00:00:01,000 --> 00:00:02,500"

/* Whether the line is a timing, or a damaged one. */
bool timing_is_meant(const char *line);
/* What is wrong with it, or NULL. */
const char *timing_flaw(const char *line);
