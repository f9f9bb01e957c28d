/* SHA-1 and SHA-256, from the library that each system has for them. */
#pragma once

#include "base/memory.h"

typedef struct hasher hasher;
typedef enum hasher_kind { HASHER_SHA1, HASHER_SHA256 } hasher_kind;
enum { HASHER_MAX_SIZE = 32 };

NEVER_NULL hasher *hasher_new(hasher_kind kind);
void hasher_free(hasher *sum);
void hasher_add(hasher *sum, const void *data, size_t size);
/* Gives the digest's size, and leaves the hasher as new. */
size_t hasher_finish(hasher *sum, unsigned char bytes[HASHER_MAX_SIZE]);
