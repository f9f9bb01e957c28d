/* Puts Hearth's kernel in the place of llama.cpp's for products of quantised weights and activations, on x86-64. */
#pragma once

#include <ggml.h>

/* One for each llama_context, which it must outlive. */
typedef struct matmul_hook matmul_hook;

matmul_hook *matmul_hook_new(void);
void matmul_hook_free(matmul_hook *hook);

/* Call it for each node that `cb_eval` asks about. It takes only weights in plain host memory, not repacked ones. */
void matmul_hook_offer(matmul_hook *hook, struct ggml_tensor *node);

/* Names the arithmetic, as in "avx2-1". NULL when this CPU has no kernel. */
const char *matmul_hook_variant(void);

/* Whether the kernel takes weights of this type and shape, so that llama.cpp need not repack them. */
bool matmul_hook_covers_weights(enum ggml_type type, const int64_t shape[GGML_MAX_DIMS]);
