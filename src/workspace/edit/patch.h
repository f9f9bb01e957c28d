/* The form in which a model proposes a change: blocks that quote lines of a file and give their replacement.
 * Small models count lines badly, so nothing here has a line number. Reading is tolerant, and never guesses between two
 * meanings. */
#pragma once

#include "base/json.h"

#define PATCH_MAX_SIZE (256 * KIB)
#define PATCH_MAX_BLOCKS 100

/* These two teach a model the format: the "example" and the "instructions" of workspace/ask.h. */
json_t *patch_example(void);
extern const char patch_instructions[];
/* A Lark grammar that admits only well-formed blocks, which quote the code in the "segments" of a manifest or make a
 * file that `task` names. */
hearth_status patch_grammar(const char *root, const char *task, const json_t *segments, char **grammar,
                            hearth_error *error);

typedef struct patch_block {
    char *name;             /* NULL if the model named no file */
    buffer search, replace; /* whole lines, each ending with \n */
} patch_block;

typedef LIST(patch_block) patch;

/* Talk around the blocks is skipped. Free `blocks` even after a failure. */
hearth_status patch_parse(const char *answer, size_t size, patch *blocks, hearth_error *error);
void patch_free(patch *blocks);
/* Small models often say a block over again, and then go on doing so. */
bool patch_repeats(const patch *blocks, size_t index);
/* Whether an answer that is still being written has just ended such a block. */
bool patch_has_begun_to_loop(const buffer *answer);

/* Changes the bytes of a file, or leaves them alone and fails: HEARTH_NOT_FOUND unless the quoted lines are there,
 * HEARTH_INVALID if they are there twice. Encoding, byte order mark and line ends stay as they were. */
hearth_status patch_apply(const patch_block *block, buffer *content, hearth_error *error);
