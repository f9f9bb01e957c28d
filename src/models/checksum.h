/* The two hashes that the hub names files by. */
#pragma once

#include "models/acquire.h"

#include <openssl/evp.h>

typedef struct checksum_text {
    char text[2 * EVP_MAX_MD_SIZE + 1];
} checksum_text;

void checksum_start_sha256(EVP_MD_CTX *sum);
void checksum_start_git_blob(EVP_MD_CTX *sum, uint64_t size);
hearth_status checksum_add_file(EVP_MD_CTX *sum, const char *path, const model_observer *observer, hearth_error *error);
checksum_text checksum_finish(EVP_MD_CTX *sum);

/* An array with "name", "bytes" and "sha256" for each file in the folder whose name `wanted`, if given, accepts. */
hearth_status checksum_folder(const char *folder, bool (*wanted)(const char *name), const model_observer *observer,
                              json_t **files, hearth_error *error);
