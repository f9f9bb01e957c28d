/* UTF-16 with a byte order mark, to and from WTF-8, which keeps even a lone surrogate. The mark is kept too. */
#pragma once

#include "base/buffer.h"

typedef enum utf16_order { NOT_UTF16, UTF16_LITTLE, UTF16_BIG } utf16_order;

utf16_order utf16_order_of(const char *data, size_t size);
/* An odd last byte is dropped. */
void utf16_decode(const char *data, size_t size, buffer *text);
void utf16_encode(const buffer *text, utf16_order order, buffer *content);
