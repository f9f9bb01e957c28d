/* A segment is one stretch of a prompt, as a JSON object that is also a part of a reply.h message:
 * {"kind", "meaning", "text", "tokens", "reason"}, and for a file's text "path", "version", "first_line", "last_line".
 * Baselines and turns store them as they are. */
#pragma once

#include "base/json.h"
#include "workspace/source.h"

size_t count_tokens(hearth_model *model, const char *text, size_t size);

/* Takes over the text. */
json_t *segment_make(hearth_model *model, const char *kind, buffer *text, const char *reason);
json_t *segment_of_text(hearth_model *model, const char *kind, const char *text, const char *reason);
/* Lines of a file under the heading "path:first-last" and `remark`. */
json_t *segment_of_lines(hearth_model *model, const char *kind, const char *name, source *file, size_t first,
                         size_t last, const char *remark, const char *reason);
void segment_set_file(json_t *segment, const char *name, digest version);

static inline bool segment_is(const json_t *segment, const char *kind) {
    return text_equals(json_text_at(segment, "kind", NULL), kind);
}
static inline const char *segment_text(const json_t *segment) { return json_text_at(segment, "text", ""); }
static inline const char *segment_path(const json_t *segment) { return json_text_at(segment, "path", NULL); }
static inline size_t segment_count(const json_t *segment, const char *key) {
    return (size_t)json_integer_at(segment, key, 0);
}
bool segment_has_version(const json_t *segment, digest version);
bool segments_have_path(const json_t *segments, const char *name);
size_t segments_tokens(const json_t *segments);

/* In a fence that nothing in the text can close, followed by a blank line. */
void append_fenced(buffer *out, const char *text, size_t size);
/* At most `limit` bytes of whole characters, with "..." where it is cut. */
void append_clipped(buffer *out, const char *text, size_t size, size_t limit);
