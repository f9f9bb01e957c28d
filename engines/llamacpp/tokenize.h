#pragma once

#include <llama.h>

#ifdef __cplusplus
extern "C" {
#endif

/* llama_tokenize, which throws where a vocabulary has no token for a byte. Here that is INT32_MIN. */
int32_t guarded_tokenize(const struct llama_vocab *vocabulary, const char *text, int32_t size, llama_token *tokens,
                         int32_t room);

#ifdef __cplusplus
}
#endif
