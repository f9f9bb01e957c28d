/* What the crate in glue/ exports. `write` is given the output, or else the reason for a failure. */
#pragma once

#include <jansson.h>
#include <stdint.h>

typedef struct glue_template glue_template;
typedef enum glue_outcome { GLUE_DONE, GLUE_FAILED, GLUE_PAST_LIMIT } glue_outcome;
typedef void (*glue_write_fn)(void *context, const char *data, size_t size);
typedef size_t (*glue_date_fn)(const char *format, char *out, size_t capacity);

typedef struct glue_limits {
    uint64_t fuel; /* a unit pays for one instruction, or for 64 bytes that the template makes */
    int64_t bytes, allocations;
    uint64_t milliseconds;
} glue_limits;

glue_template *glue_template_new(const char *source, glue_date_fn date, const glue_limits *limits, glue_write_fn write,
                                 void *context);
/* A template that once passes a limit other than fuel never runs again. */
glue_outcome glue_template_render(const glue_template *compiled, const json_t *variables, const glue_limits *limits,
                                  glue_write_fn write, void *context);
void glue_template_free(glue_template *compiled);
