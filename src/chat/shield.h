/* Keeps users' text from becoming markup on its way through a template.
 *
 * Each character that could start or end a markup token, such as < and >, is swapped for a stand-in before the
 * template sees it, and swapped back afterwards with a note of where it stands. So the template cannot act on a
 * spelling, and cannot put one together by trimming, joining or replacing. Stand-ins are hieroglyphs, which no
 * filter alters; a real hieroglyph is escaped. The same block supplies signs that mark places in the output. */
#pragma once

#include "session/model.h"

typedef struct shield {
    const hearth_model *model;
    bool is_edge[256];    /* by the first byte of the character */
    bool has_bare_markup; /* some markup starts and ends with letters, so it must be searched for */
} shield;

void shield_init(shield *guard, const hearth_model *model);
void shield_append(const shield *guard, buffer *out, const char *text, size_t size);
/* A copy with every string and key shielded. */
json_t *shield_json(const shield *guard, const json_t *value);

/* The output ends here. */
void shield_put_cut(buffer *out);
/* The offset of this place in the output goes to places[number]. */
void shield_put_place(buffer *out, size_t number);

typedef struct unshielded {
    buffer text;
    LIST(text_range) literal;
    bool was_cut;
} unshielded;

void shield_remove(const buffer *shielded, unshielded *out, size_t *places, size_t place_count);
void unshielded_free(unshielded *out);
