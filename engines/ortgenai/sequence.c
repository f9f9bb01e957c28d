/* One generator a sequence. Tokens go in by AppendTokens, which leaves them in the KV cache, and logits are read only
 * straight after it: after a rewind, GetLogits would evaluate a token that was thrown away. */
#include "model.h"

#include <math.h>
#include <string.h>

struct hearth_engine_sequence {
    hearth_engine_model *model;
    OgaGenerator *generator; /* NULL until tokens come */
    hearth_tokens tokens;
};

hearth_status sequence_open(hearth_engine_model *model, hearth_engine_sequence **sequence, hearth_error *error) {
    if (model->open_sequences++ > 0 && model->files.has_one_sequence) {
        model->open_sequences--;
        return FAIL(error, HEARTH_UNSUPPORTED,
                    "with enable_causallm the provider holds a single sequence; close the other session first");
    }
    *sequence = xcalloc(1, sizeof **sequence);
    (*sequence)->model = model;
    return HEARTH_OK;
}

static void drop_generator(hearth_engine_sequence *sequence) {
    if (sequence->generator)
        genai.DestroyGenerator(sequence->generator);
    sequence->generator = NULL;
}

void sequence_close(hearth_engine_sequence *sequence) {
    drop_generator(sequence);
    sequence->model->open_sequences--;
    free(sequence->tokens.items);
    free(sequence);
}

/* The tensor is a copy of the last row. */
static hearth_status get_logits(OgaGenerator *generator, OgaTensor **tensor, float **row, hearth_error *error) {
    TRY(genai_check(genai.Generator_GetLogits(generator, tensor), "compute logits", error));
    hearth_status status = genai_check(genai.TensorGetData(*tensor, (void **)row), "compute logits", error);
    if (status != HEARTH_OK)
        genai.DestroyTensor(*tensor);
    return status;
}

/* Some providers take only one append. There the runtime's own search adds the token, given no other choice. */
static hearth_status force_token(hearth_engine_sequence *sequence, hearth_token token, hearth_error *error) {
    OgaGenerator *generator = sequence->generator;
    OgaTensor *tensor;
    float *row;
    TRY(get_logits(generator, &tensor, &row, error));
    for (size_t i = 0; i < sequence->model->files.vocab_size; i++)
        row[i] = i == (size_t)token ? 0 : -INFINITY;
    hearth_status status = genai_check(genai.Generator_SetLogits(generator, tensor), "add a token", error);
    if (status == HEARTH_OK)
        status = genai_check(genai.Generator_GenerateNextToken(generator), "add a token", error);
    genai.DestroyTensor(tensor);
    return status;
}

static hearth_status append(hearth_engine_sequence *sequence, const hearth_token *tokens, size_t count,
                            hearth_error *error) {
    const hearth_engine_model *model = sequence->model;
    if (!sequence->generator)
        TRY(genai_check(genai.CreateGenerator(model->loaded, model->parameters, &sequence->generator),
                        "make room for the context", error));
    return genai_check(genai.Generator_AppendTokens(sequence->generator, tokens, count), "evaluate the tokens", error);
}

static hearth_status add_tokens(hearth_engine_sequence *sequence, const hearth_eval *eval, hearth_error *error) {
    hearth_tokens *held = &sequence->tokens;
    tokens_append(held, eval->tokens, eval->count);
    if (sequence->model->appends || !sequence->generator)
        return append(sequence, eval->tokens, eval->count, error);
    if (eval->count == 1) {
        TRY(force_token(sequence, eval->tokens[0], error));
        if (genai.Generator_TokenCount(sequence->generator) == held->count)
            return HEARTH_OK;
    }
    /* The search drops an end token and stops for good, so all the tokens go to a new generator. */
    drop_generator(sequence);
    return append(sequence, held->items, held->count, error);
}

hearth_status sequence_eval(hearth_engine_sequence *sequence, const hearth_eval *eval, hearth_error *error) {
    /* terminate_session would leave the tokens ahead of their KV, so a batch that has begun runs to its end. */
    if (eval->cancelled && eval->cancelled(eval->context))
        return FAIL(error, HEARTH_CANCELLED, "cancelled");
    TRY(add_tokens(sequence, eval, error));
    if (eval->rows == 0)
        return HEARTH_OK;
    OgaTensor *tensor;
    float *row;
    TRY(get_logits(sequence->generator, &tensor, &row, error));
    memcpy(eval->logits, row, sequence->model->files.vocab_size * sizeof *row);
    genai.DestroyTensor(tensor);
    return HEARTH_OK;
}

size_t sequence_length(const hearth_engine_sequence *sequence) { return sequence->tokens.count; }

hearth_status sequence_truncate(hearth_engine_sequence *sequence, size_t length, hearth_error *error) {
    (void)error;
    if (length >= sequence->tokens.count)
        return HEARTH_OK;
    /* A rewind may throw, or do nothing, and then only a new generator is to be trusted. */
    bool kept = sequence->model->rewinds &&
                genai_check(genai.Generator_RewindTo(sequence->generator, length), "rewind", NULL) == HEARTH_OK &&
                genai.Generator_TokenCount(sequence->generator) == length;
    sequence->tokens.count = kept ? length : 0;
    if (!kept)
        drop_generator(sequence);
    return HEARTH_OK;
}

void sequence_memory(const hearth_engine_sequence *sequence, hearth_memory *memory) {
    const package *files = &sequence->model->files;
    bool is_preallocated = json_flag_at(json_object_get(files->config, "search"), "past_present_share_buffer", false);
    size_t tokens = is_preallocated && sequence->generator ? sequence->model->context : sequence->tokens.count;
    memory->kv_bytes = (int64_t)(tokens * files->facts.kv_bytes_per_token);
}
