/* A transcript in one clean form: no byte order mark, LF line ends, one blank line after each cue, and numbered SRT
 * cues. Only its segments are ever rewritten. */
#pragma once

#include "base/buffer.h"

#define TRANSCRIPT_MAX_BYTES (16 * MIB)

typedef enum transcript_format { TRANSCRIPT_LINES, TRANSCRIPT_SRT, TRANSCRIPT_VTT } transcript_format;

/* A line, a cue's text, or one speaker's part of a cue whose lines start with dashes. */
typedef struct transcript_segment {
    size_t start, size; /* in `text` */
    size_t line;        /* in the file as it was read, from 1 */
} transcript_segment;

typedef struct transcript {
    transcript_format format;
    buffer text;
    LIST(transcript_segment) segments;
} transcript;

/* `name` is for messages, and its extension is a hint. Free the transcript even after a failure. */
hearth_status transcript_parse(const char *data, size_t size, const char *name, transcript *out, hearth_error *error);
/* "-" is standard input. */
hearth_status transcript_read(const char *path, transcript *out, hearth_error *error);
/* Appends it with one text for each segment; NULL keeps that segment. */
void transcript_write(const transcript *in, char *const *texts, buffer *out);
void transcript_free(transcript *in);
