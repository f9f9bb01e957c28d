/* Speeds up llama.cpp's products of Q4_0 weights and several tokens on x86-64, without changing a bit of them. */
#pragma once

#include <stddef.h>

struct ggml_tensor;

/* One for each llama_context, which it must outlive. */
typedef struct matmul_hook matmul_hook;

matmul_hook *matmul_hook_new(void);
void matmul_hook_free(matmul_hook *hook);

/* Call it for each node that `cb_eval` asks about. */
void matmul_hook_offer(matmul_hook *hook, struct ggml_tensor *node);

/* How many nodes it has taken. */
size_t matmul_hook_taken(const matmul_hook *hook);
