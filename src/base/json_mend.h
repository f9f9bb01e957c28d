/* JSON that is valid and that programs really write, but that Jansson refuses. Use it through json_parse. */
#pragma once

#include "base/buffer.h"

/* Appends the text with two changes. Half a surrogate pair, which JavaScript leaves when it cuts a string inside an
 * emoji, becomes U+FFFD. An integer of over 64 bits, such as a schema's "maximum", becomes a real number. */
void json_mend(buffer *out, const char *text, size_t size);
