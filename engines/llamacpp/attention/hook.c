#include "hook.h"

#include "base/memory.h"
#include "custom_op.h"
#include "kernel.h"

enum { SOURCE_QUERIES, SOURCE_KEYS, SOURCE_VALUES, SOURCE_MASK, SOURCE_SINKS, SOURCES_KNOWN };

/* The start of a flash-attention node's op_params. They move to the custom op's settings, so the hook remembers
 * nothing about graphs, whose lifetime it cannot see. */
enum { SETTING_SCALE, SETTING_MAX_BIAS, SETTING_SOFT_CAP };

struct attention_hook {
    attention_kernel *kernel;
    custom_op op;
    attention_coverage coverage;
};

static attention_array array_of(const struct ggml_tensor *tensor) {
    return (attention_array){tensor->data, tensor->nb[1], tensor->nb[2], tensor->nb[3]};
}

static attention_cache cache_of(const struct ggml_tensor *tensor) {
    return (attention_cache){array_of(tensor), tensor->type == GGML_TYPE_F16 ? ATTENTION_F16 : ATTENTION_Q8_0,
                             (size_t)tensor->ne[0]};
}

static void compute(struct ggml_tensor *node, int thread, int threads, void *context) {
    const attention_hook *hook = context;
    const struct ggml_tensor *queries = node->src[SOURCE_QUERIES], *keys = node->src[SOURCE_KEYS];
    const struct ggml_tensor *mask = node->src[SOURCE_MASK], *sinks = node->src[SOURCE_SINKS];
    custom_op op = custom_op_of(node);
    attention_problem problem = {
        .tokens = queries->ne[1],
        .positions = keys->ne[1],
        .heads = queries->ne[2],
        .kv_heads = keys->ne[2],
        .streams = queries->ne[3],
        .queries = array_of(queries),
        .keys = cache_of(keys),
        .values = cache_of(node->src[SOURCE_VALUES]),
        .mask = {mask->data, mask->nb[1], 0, mask->ne[3] > 1 ? mask->nb[3] : 0},
        .output = {node->data, node->nb[2], node->nb[1], node->nb[3]},
        .sinks = sinks ? sinks->data : NULL,
        .scale = op.settings[SETTING_SCALE],
        .soft_cap = op.settings[SETTING_SOFT_CAP],
    };
    attention_run(hook->kernel, &problem, thread, threads);
}

static bool is_covered_cache(const struct ggml_tensor *cache) {
    return (has_plain_rows(cache, GGML_TYPE_F16) || has_plain_rows(cache, GGML_TYPE_Q8_0)) &&
           attention_covers_head_size(cache->ne[0]);
}

/* Nothing here may depend on the number of tokens or positions: a layer is taken always or never. */
static bool is_covered(const struct ggml_tensor *node, float max_bias) {
    for (int i = SOURCES_KNOWN; i < GGML_MAX_SRC; i++)
        if (node->src[i])
            return false;
    const struct ggml_tensor *queries = node->src[SOURCE_QUERIES], *mask = node->src[SOURCE_MASK];
    const struct ggml_tensor *keys = node->src[SOURCE_KEYS], *values = node->src[SOURCE_VALUES];
    const struct ggml_tensor *sinks = node->src[SOURCE_SINKS];
    return max_bias == 0 && has_plain_rows(node, GGML_TYPE_F32) && has_plain_rows(queries, GGML_TYPE_F32) &&
           is_covered_cache(keys) && is_covered_cache(values) && keys->ne[2] == values->ne[2] &&
           has_plain_rows(mask, GGML_TYPE_F16) && mask->ne[2] == 1 &&
           (mask->ne[3] == 1 || mask->ne[3] == queries->ne[3]) && (!sinks || has_plain_rows(sinks, GGML_TYPE_F32));
}

static bool take(const attention_hook *hook, struct ggml_tensor *node) {
    custom_op op = hook->op;
    memcpy(op.settings, node->op_params, sizeof op.settings);
    if (!hook->kernel || !is_covered(node, op.settings[SETTING_MAX_BIAS]))
        return false;
    custom_op_assign(&op, node);
    return true;
}

bool attention_hook_callback(struct ggml_tensor *node, bool ask, void *context) {
    attention_hook *hook = context;
    if (!ask)
        return true;
    if (node->op == GGML_OP_FLASH_ATTN_EXT && !take(hook, node))
        hook->coverage.left++;
    else if (custom_op_is_assigned(&hook->op, node))
        hook->coverage.taken++;
    return false;
}

attention_hook *attention_hook_new(unsigned threads) {
    attention_hook *hook = xcalloc(1, sizeof *hook);
    const attention_variant *variant = attention_variant_at(0);
    hook->kernel = variant ? attention_kernel_new(variant, threads) : NULL;
    hook->op = custom_op_new(compute, hook);
    return hook;
}

void attention_hook_free(attention_hook *hook) {
    if (hook)
        attention_kernel_free(hook->kernel);
    free(hook);
}

const char *attention_hook_variant(void) {
    const attention_variant *variant = attention_variant_at(0);
    return variant ? attention_variant_name(variant) : NULL;
}

attention_coverage attention_hook_coverage(const attention_hook *hook) { return hook->coverage; }
