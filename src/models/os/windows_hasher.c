#include "models/hasher.h"

#include <windows.h>

#include <bcrypt.h>

struct hasher {
    BCRYPT_HASH_HANDLE handle;
    ULONG size;
};

hasher *hasher_new(hasher_kind kind) {
    hasher *sum = xcalloc(1, sizeof *sum);
    sum->size = kind == HASHER_SHA1 ? 20 : 32;
    BCryptCreateHash(kind == HASHER_SHA1 ? BCRYPT_SHA1_ALG_HANDLE : BCRYPT_SHA256_ALG_HANDLE, &sum->handle, NULL, 0,
                     NULL, 0, BCRYPT_HASH_REUSABLE_FLAG);
    return sum;
}

void hasher_free(hasher *sum) {
    BCryptDestroyHash(sum->handle);
    free(sum);
}

void hasher_add(hasher *sum, const void *data, size_t size) {
    for (size_t done = 0; done < size; done += GIB)
        BCryptHashData(sum->handle, (UCHAR *)data + done, (ULONG)MIN(size - done, GIB), 0);
}

size_t hasher_finish(hasher *sum, unsigned char bytes[HASHER_MAX_SIZE]) {
    return BCRYPT_SUCCESS(BCryptFinishHash(sum->handle, bytes, sum->size, 0)) ? sum->size : 0;
}
