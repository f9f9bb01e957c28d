#include "models/hasher.h"

#include <openssl/evp.h>

struct hasher {
    EVP_MD_CTX *context;
};

hasher *hasher_new(hasher_kind kind) {
    hasher *sum = xcalloc(1, sizeof *sum);
    sum->context = EVP_MD_CTX_new();
    EVP_DigestInit_ex(sum->context, kind == HASHER_SHA1 ? EVP_sha1() : EVP_sha256(), NULL);
    return sum;
}

void hasher_free(hasher *sum) {
    EVP_MD_CTX_free(sum->context);
    free(sum);
}

void hasher_add(hasher *sum, const void *data, size_t size) { EVP_DigestUpdate(sum->context, data, size); }

size_t hasher_finish(hasher *sum, unsigned char bytes[HASHER_MAX_SIZE]) {
    unsigned size = 0;
    EVP_DigestFinal_ex(sum->context, bytes, &size);
    EVP_DigestInit_ex(sum->context, NULL, NULL);
    return size;
}
