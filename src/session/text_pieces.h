/* Bounds what an engine's tokenizer gets in one call. Some recurse once for each character of a run, until the stack
 * ends, and some take time that grows with the square of the text. */
#pragma once

#include <stddef.h>

/* The size of the first piece of valid UTF-8. Ordinary text is cut only after a word, which changes no token. */
size_t text_piece_size(const char *text, size_t size);
