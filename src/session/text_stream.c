#include "session/text_stream.h"

#include "base/text.h"
#include "base/utf8.h"

hearth_status text_stream_check(const text_stream *stream, hearth_error *error) {
    if (stream->stop_count > MOST_STOPS)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, stream->stop_count, MOST_STOPS,
                           "%zu stop strings are more than the limit of %d", stream->stop_count, MOST_STOPS);
    for (size_t i = 0; i < stream->stop_count; i++) {
        size_t size = stream->stops[i] ? strlen(stream->stops[i]) : 0;
        if (size == 0 || size > LONGEST_STOP || utf8_valid_size(stream->stops[i], size) < size)
            return FAIL(error, HEARTH_INVALID, "a stop string must be 1 to %d bytes of UTF-8", LONGEST_STOP);
    }
    return HEARTH_OK;
}

/* Of the stops in the text, the one that ends first, so that the result does not depend on how tokens cut it. */
static size_t find_stop(text_stream *stream) {
    const char *text = buffer_text(&stream->text);
    size_t start = SIZE_MAX;
    size_t end = SIZE_MAX;
    for (size_t i = 0; i < stream->stop_count; i++) {
        size_t size = strlen(stream->stops[i]);
        const char *found = text_find(text, stream->text.size, stream->stops[i], size);
        size_t at = found ? (size_t)(found - text) : 0;
        if (found && (at + size < end || (at + size == end && at < start))) {
            start = at;
            end = at + size;
            stream->stopped = true;
            stream->stop_index = i;
        }
    }
    return start;
}

static size_t start_of_possible_stop(const text_stream *stream) {
    const buffer *text = &stream->text;
    for (size_t at = 0; at < text->size; at++)
        for (size_t i = 0; i < stream->stop_count; i++)
            if (strlen(stream->stops[i]) > text->size - at &&
                memcmp(stream->stops[i], text->data + at, text->size - at) == 0)
                return at;
    return text->size;
}

size_t text_stream_add(text_stream *stream, const char *bytes, size_t size, bool last) {
    buffer_drop_front(&stream->text, stream->given);
    buffer_append(&stream->bytes, bytes, size);
    size_t whole = last ? stream->bytes.size : utf8_whole_size(stream->bytes.data, stream->bytes.size);
    utf8_append_valid(&stream->text, stream->bytes.data, whole);
    buffer_drop_front(&stream->bytes, whole);
    size_t stop = find_stop(stream);
    if (stream->stopped)
        stream->given = stop;
    else
        stream->given = last ? stream->text.size : start_of_possible_stop(stream);
    return stream->given;
}

void text_stream_free(text_stream *stream) {
    buffer_free(&stream->bytes);
    buffer_free(&stream->text);
}
