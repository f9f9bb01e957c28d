/* What the crate in glue/ exports. `write` is given the output, or else the reason for a failure. */
#pragma once

#include <jansson.h>
#include <stdint.h>

typedef struct glue_template glue_template;
typedef enum glue_outcome { GLUE_DONE, GLUE_FAILED, GLUE_OUT_OF_FUEL } glue_outcome;
typedef void (*glue_write_fn)(void *context, const char *data, size_t size);
typedef size_t (*glue_date_fn)(const char *format, char *out, size_t capacity);

glue_template *glue_template_new(const char *source, glue_date_fn date, glue_write_fn write, void *context);
/* A unit of fuel pays for one instruction, or for 64 bytes that the template makes. */
glue_outcome glue_template_render(const glue_template *compiled, const json_t *variables, uint64_t fuel,
                                  glue_write_fn write, void *context);
void glue_template_free(glue_template *compiled);
