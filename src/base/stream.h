/* The standard streams and the terminal, where libuv would need a loop or would change their modes. */
#pragma once

#include <stdbool.h>
#include <uv.h>

enum { STREAM_INPUT, STREAM_OUTPUT, STREAM_ERRORS };

/* For the start of a program. Closed standard streams become the null device, so that no other file takes their
 * numbers, and a terminal is made to follow escape codes. */
void stream_prepare(void);
/* Writes all of it, even to a stream that another program made non-blocking. Gives 0 or a libuv error code. */
int stream_write(uv_file stream, const void *data, size_t size);
/* Reads what there is: 0 at the end, UV_EAGAIN when the time ran out or a signal came, or another libuv error code. */
int64_t stream_read(uv_file stream, void *data, size_t size, int timeout_ms);
/* The user's terminal, whatever standard input is; below 0 when there is none. */
uv_file stream_open_terminal(void);
/* Forgets what was typed and not yet read. */
void stream_discard_typed(uv_file terminal);
/* Whether both lead to one terminal, pipe or file. */
bool stream_is_same(uv_file a, uv_file b);
/* 0 when the stream is no terminal. */
unsigned stream_columns(uv_file stream);

static inline bool stream_is_terminal(uv_file stream) { return uv_guess_handle(stream) == UV_TTY; }
