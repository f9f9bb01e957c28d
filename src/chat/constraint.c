#include "chat/constraint.h"

#include "base/hash.h"
#include "chat/grammar.h"
#include "session/model.h"

#include <llguidance.h>
#include <string.h>
#include <uv.h>

/* llguidance keeps a token that starts with this byte out of all text. */
#define SPECIAL_MARK '\xFF'
/* It follows a schema's references by recursion. This holds the longest chain that request.c lets through. */
#define COMPILER_STACK_BYTES (128 * MIB)

/* Kept with the model. An agent sends the same tools each turn, so the last grammar stays compiled. */
typedef struct guide {
    LlgTokenizer *tokenizer;
    uv_mutex_t lock;
    digest last_key;
    LlgMatcher *last;
} guide;

typedef struct guided {
    hearth_constraint hooks;
    const hearth_model *model;
    LlgMatcher *matcher;
} guided;

static uint32_t append_token_bytes(const hearth_model *model, hearth_token token, buffer *out) {
    size_t size = 0, before = out->size;
    const char *bytes = hearth_token_bytes(model, token, &size);
    unsigned flags = model_token_flags(model, token);
    if (size == 0 || flags & HEARTH_TOKEN_END || (flags & HEARTH_TOKEN_CONTROL && !is_protocol_tag(bytes, size)))
        buffer_format(out, "%c<[%d]>", SPECIAL_MARK, token);
    else
        buffer_append(out, bytes, size);
    return (uint32_t)(out->size - before);
}

static LlgTokenizer *new_tokenizer(const hearth_model *model, char *reason, size_t capacity) {
    uint32_t count = model_info(model)->vocab_size;
    uint32_t *sizes = xcalloc(count, sizeof *sizes);
    buffer bytes = {0};
    LIST(LlgToken) ends = {0};
    for (uint32_t token = 0; token < count; token++) {
        sizes[token] = append_token_bytes(model, (hearth_token)token, &bytes);
        if (model_token_flags(model, (hearth_token)token) & HEARTH_TOKEN_END)
            LIST_PUSH(&ends, token);
    }
    LlgTokenizerInitV2 init = {
        .struct_size = sizeof init,
        .vocab_size = count,
        .tok_eos = ends.count ? ends.items[0] : UINT32_MAX,
        .token_lens = sizes,
        .token_bytes = (const uint8_t *)bytes.data,
        .use_approximate_greedy_tokenize_fn = true,
        .tok_eos_extra = ends.count ? ends.items + 1 : NULL,
        .tok_eos_extra_count = ends.count ? (uint32_t)ends.count - 1 : 0,
    };
    LlgTokenizer *tokenizer = llg_new_tokenizer_v2(&init, reason, capacity);
    free(sizes);
    free(ends.items);
    buffer_free(&bytes);
    return tokenizer;
}

static hearth_status make_guide(hearth_model *model, void **made, hearth_error *error) {
    char reason[256] = "";
    LlgTokenizer *tokenizer = new_tokenizer(model, reason, sizeof reason);
    if (!tokenizer)
        return FAIL(error, HEARTH_UNSUPPORTED, "output cannot be constrained with this vocabulary: %s", reason);
    guide *own = xcalloc(1, sizeof *own);
    own->tokenizer = tokenizer;
    uv_mutex_init(&own->lock);
    *made = own;
    return HEARTH_OK;
}

static void release_guide(void *made) {
    guide *own = made;
    llg_free_matcher(own->last);
    llg_free_tokenizer(own->tokenizer);
    uv_mutex_destroy(&own->lock);
    free(own);
}

/* ---- Compiling ---- */

typedef struct compilation {
    LlgConstraintInit init;
    char *grammar;
    LlgMatcher *matcher;
} compilation;

static void run_compilation(void *context) {
    compilation *job = context;
    job->matcher = llg_new_matcher(&job->init, "lark", job->grammar);
}

/* NULL after a failure, whose message starts with `subject`. */
static LlgMatcher *compile(const guide *own, const output_rules *rules, const schema_rigour *rigours,
                           const char *subject, hearth_error *error) {
    compilation job = {.grammar = grammar_write(rules, rigours)};
    llg_constraint_init_set_defaults(&job.init, own->tokenizer);
    job.init.log_stderr_level = 0;
    job.init.limits.verbose_errors = false;
    uv_thread_t thread;
    uv_thread_options_t roomy = {UV_THREAD_HAS_STACK_SIZE, COMPILER_STACK_BYTES};
    if (uv_thread_create_ex(&thread, &roomy, run_compilation, &job) == 0)
        uv_thread_join(&thread);
    free(job.grammar);
    LlgMatcher *matcher = job.matcher;
    const char *reason = matcher ? llg_matcher_get_error(matcher) : "no thread could be started";
    if (!reason)
        return matcher;
    error_set(error, HEARTH_INVALID, 0, 0, "the schema of %s cannot be enforced: %.*s", subject,
              (int)strcspn(reason, "\n"), reason);
    llg_free_matcher(matcher);
    return NULL;
}

static hearth_status find_rigour(const guide *own, const output_rules *rules, json_t *function, schema_rigour *rigour,
                                 hearth_error *error) {
    output_rules alone = {.functions = json_pack("[O]", function), .protocol = rules->protocol};
    schema_rigour loosest = json_flag_at(function, "strict", false) ? SCHEMA_AS_GIVEN : SCHEMA_IGNORED;
    LlgMatcher *matcher;
    while (!(matcher = compile(own, &alone, rigour, json_text_at(function, "name", ""), error)) && *rigour < loosest)
        ++*rigour;
    output_rules_free(&alone);
    llg_free_matcher(matcher);
    return matcher ? HEARTH_OK : HEARTH_INVALID;
}

/* One odd schema among an agent's many tools must not make them all unusable. */
static LlgMatcher *compile_what_can_be(const guide *own, const output_rules *rules, schema_rigour *rigours,
                                       hearth_error *error) {
    const char *subject = rules_shape_answer(rules) ? "response_format" : "the tools";
    LlgMatcher *matcher = compile(own, rules, rigours, subject, NULL);
    if (matcher)
        return matcher;
    for (size_t i = 0; i < json_array_size(rules->functions); i++)
        if (find_rigour(own, rules, json_array_get(rules->functions, i), &rigours[i], error) != HEARTH_OK)
            return NULL;
    return compile(own, rules, rigours, subject, error);
}

static LlgMatcher *new_matcher(guide *own, const output_rules *rules, hearth_error *error) {
    schema_rigour *rigours = xcalloc(json_array_size(rules->functions) + 1, sizeof *rigours);
    char *grammar = grammar_write(rules, rigours);
    digest key = digest_of(grammar, strlen(grammar));
    free(grammar);
    uv_mutex_lock(&own->lock);
    if (!own->last || !digest_equals(key, own->last_key)) {
        llg_free_matcher(own->last);
        own->last = compile_what_can_be(own, rules, rigours, error);
        own->last_key = key;
    }
    LlgMatcher *matcher = own->last ? llg_clone_matcher(own->last) : NULL;
    uv_mutex_unlock(&own->lock);
    free(rigours);
    return matcher;
}

/* ---- The session's hooks ---- */

static bool is_end(const guided *self, hearth_token token) {
    return model_token_flags(self->model, token) & HEARTH_TOKEN_END;
}

static bool allows(void *context, hearth_token token) {
    guided *self = context;
    if (llg_matcher_is_stopped(self->matcher))
        return is_end(self, token) && !llg_matcher_is_error(self->matcher);
    return llg_matcher_validate_tokens(self->matcher, &(uint32_t){(uint32_t)token}, 1) == 1;
}

static const uint32_t *mask(void *context) {
    guided *self = context;
    return llg_matcher_compute_mask(self->matcher) == 0 ? llg_matcher_get_mask(self->matcher) : NULL;
}

/* A failure stays in the matcher, and the next mask reports it. */
static void accept_token(void *context, hearth_token token) {
    guided *self = context;
    if (!is_end(self, token) && llg_matcher_consume_token(self->matcher, (uint32_t)token) != 0)
        return;
}

hearth_status constraint_open(hearth_model *model, const output_rules *rules, hearth_constraint **constraint,
                              hearth_error *error) {
    *constraint = NULL;
    if (!rules_shape_answer(rules) && json_array_size(rules->functions) == 0)
        return HEARTH_OK;
    static const model_attachment kind = {make_guide, release_guide};
    void *own;
    TRY(model_attached(model, &kind, &own, error));
    LlgMatcher *matcher = new_matcher(own, rules, error);
    if (!matcher)
        return HEARTH_INVALID;
    guided *self = xcalloc(1, sizeof *self);
    *self = (guided){{self, allows, mask, accept_token}, model, matcher};
    *constraint = &self->hooks;
    return HEARTH_OK;
}

const char *constraint_failure(const hearth_constraint *constraint) {
    return constraint ? llg_matcher_get_error(((guided *)constraint->context)->matcher) : NULL;
}

void constraint_close(hearth_constraint *constraint) {
    if (!constraint)
        return;
    guided *self = constraint->context;
    llg_free_matcher(self->matcher);
    free(self);
}
