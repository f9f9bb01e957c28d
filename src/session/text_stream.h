/* Turns tokens' bytes into text that is safe to send: whole characters, and nothing of a stop string. */
#pragma once

#include "base/buffer.h"

enum { MOST_STOPS = 64, LONGEST_STOP = 1024 };

/* Set the first two fields, and zero the rest. */
typedef struct text_stream {
    const char *const *stops;
    size_t stop_count;
    bool stopped;
    size_t stop_index;
    buffer bytes; /* an incomplete character */
    buffer text;  /* what was last given out, then what may yet become a stop */
    size_t given;
} text_stream;

hearth_status text_stream_check(const text_stream *stream, hearth_error *error);
/* Returns how many bytes at the start of stream->text are now final. With `last`, nothing is held back. */
size_t text_stream_add(text_stream *stream, const char *bytes, size_t size, bool last);
void text_stream_free(text_stream *stream);
