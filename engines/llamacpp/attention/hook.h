/* Puts Hearth's attention kernel in the place of llama.cpp's on the CPU, through the public `cb_eval` callback. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct ggml_tensor;

/* One for each llama_context, which it must outlive. */
typedef struct attention_hook attention_hook;

/* Flash-attention nodes seen so far; a reused graph counts each time it runs. */
typedef struct {
    size_t taken, left;
} attention_coverage;

/* At most `threads` of ggml's threads will work on attention. */
attention_hook *attention_hook_new(unsigned threads);
void attention_hook_free(attention_hook *hook);

/* For `cb_eval`, with the hook as its user data. */
bool attention_hook_callback(struct ggml_tensor *node, bool ask, void *hook);

/* Names the arithmetic, as in "avx2-1". NULL when this CPU has no kernel: the hook then leaves every node. */
const char *attention_hook_variant(void);

attention_coverage attention_hook_coverage(const attention_hook *hook);
