/* What users call models, formats and weights. */
#pragma once

#include "base/text.h"

#define NAME_LIMIT 128

typedef struct model_format {
    const char *name;
    const char *marker;         /* the file that marks a folder of this format; NULL if a model is one file */
    const char *const *weights; /* what its recipe can make, best first; ends with NULL */
} model_format;

/* Best first; ends with a zeroed one. */
extern const model_format model_formats[];
const model_format *format_named(const char *name);
/* The place in the format's list, or else the list's length. */
size_t weights_rank(const model_format *format, const char *weights);

/* NAME[:FORMAT][:WEIGHTS]. What is not given is NULL or empty. */
typedef struct model_spec {
    char name[2 * NAME_LIMIT]; /* as typed */
    const model_format *format;
    char weights[NAME_LIMIT]; /* in lower case */
} model_spec;

bool spec_parse(const char *text, model_spec *spec);
/* Letters, digits, '.', '_' and '-', and no '.' first: safe as a file's name and in an address. */
bool name_is_plain(const char *name);
NEVER_NULL char *name_lowered(const char *text);
/* The name that a repository or a folder is installed under. */
NEVER_NULL char *name_of_source(const char *source);
