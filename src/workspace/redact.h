#pragma once

#include "base/buffer.h"

/* Appends the text with private keys and access tokens replaced. Every line stays where it was. */
void append_without_secrets(buffer *out, const char *text, size_t size);
