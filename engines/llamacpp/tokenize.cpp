#include "tokenize.h"

int32_t guarded_tokenize(const llama_vocab *vocabulary, const char *text, int32_t size, llama_token *tokens,
                         int32_t room) try {
    return llama_tokenize(vocabulary, text, size, tokens, room, false, false);
} catch (...) {
    return INT32_MIN;
}
