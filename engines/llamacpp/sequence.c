/* A sequence is llama.cpp's sequence 0. Its state calls move whole sequences only, so a range goes through a second
 * one, which shares cells with the first and is empty between calls. */
#include "attention/hook.h"
#include "llamacpp.h"
#include "matmul/hook.h"

enum { MAIN, SCRATCH };

struct hearth_engine_sequence {
    hearth_engine_model *model;
    struct llama_context *context;
    llama_memory_t memory;
    struct llama_batch_ext *batch;
    attention_hook *hook;
    matmul_hook *matmul;
    const hearth_eval *running;
    size_t length;
};

static bool should_abort(void *data) {
    const hearth_eval *eval = ((hearth_engine_sequence *)data)->running;
    return eval && eval->cancelled && eval->cancelled(eval->context);
}

static bool replace_kernels(struct ggml_tensor *node, bool ask, void *data) {
    hearth_engine_sequence *sequence = data;
    matmul_hook_offer(sequence->matmul, node);
    return attention_hook_callback(node, ask, sequence->hook);
}

static struct llama_context_params context_params(hearth_engine_sequence *sequence) {
    const hearth_engine_model *model = sequence->model;
    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = model->context;
    params.n_batch = params.n_ubatch = model->batch_size;
    params.n_outputs_max = model->max_rows;
    params.n_outputs_max_per_seq = model->max_rows;
    params.n_seq_max = 2;
    params.kv_unified = true;
    /* A ring of cells would put positions in another order after a rewind, and so round differently. */
    params.swa_full = true;
    params.n_threads = params.n_threads_batch = (int32_t)model->threads;
    params.type_k = params.type_v = model->kv_type;
    params.no_perf = true;
    params.flash_attn_type = model->on_cpu ? LLAMA_FLASH_ATTN_TYPE_ENABLED : LLAMA_FLASH_ATTN_TYPE_AUTO;
    params.op_offload = params.offload_kqv = !model->on_cpu;
    params.cb_eval = sequence->hook ? replace_kernels : NULL;
    params.cb_eval_user_data = sequence;
    /* An abort would leave recurrent state half updated. */
    params.abort_callback = model->recurrent ? NULL : should_abort;
    params.abort_callback_data = sequence;
    return params;
}

hearth_status sequence_open(hearth_engine_model *model, hearth_engine_sequence **opened, hearth_error *error) {
    if ((*opened = __atomic_exchange_n(&model->spare, NULL, __ATOMIC_ACQ_REL)))
        return HEARTH_OK;
    hearth_engine_sequence *sequence = xcalloc(1, sizeof *sequence);
    sequence->model = model;
    sequence->hook = model->own_kernels && attention_hook_variant() ? attention_hook_new(model->threads) : NULL;
    sequence->matmul = matmul_hook_new();
    runtime_forget_log();
    sequence->context = llama_init_from_model(model->weights, context_params(sequence));
    sequence->memory = sequence->context ? llama_get_memory(sequence->context) : NULL;
    if (!sequence->memory) {
        sequence_close(sequence);
        return runtime_failure(error, HEARTH_ENGINE_FAILED,
                               "llama.cpp could not make a context; try a smaller one, or the f16 KV type");
    }
    sequence->batch = llama_batch_ext_init(sequence->context);
    *opened = sequence;
    return HEARTH_OK;
}

void sequence_close(hearth_engine_sequence *sequence) {
    if (sequence->batch)
        llama_batch_ext_free(sequence->batch);
    llama_free(sequence->context);
    if (sequence->hook)
        attention_hook_free(sequence->hook);
    matmul_hook_free(sequence->matmul);
    free(sequence);
}

bool sequence_has_own_attention(const hearth_engine_sequence *sequence) {
    attention_coverage coverage = sequence->hook ? attention_hook_coverage(sequence->hook) : (attention_coverage){0};
    return coverage.taken > 0 && coverage.left == 0;
}

size_t sequence_length(const hearth_engine_sequence *sequence) { return sequence->length; }

static void clear(hearth_engine_sequence *sequence) {
    llama_memory_clear(sequence->memory, false);
    sequence->length = 0;
}

hearth_status sequence_truncate(hearth_engine_sequence *sequence, size_t length, hearth_error *error) {
    (void)error;
    if (length >= sequence->length)
        return HEARTH_OK;
    if (length > 0 && !sequence->model->recurrent && llama_memory_seq_rm(sequence->memory, MAIN, (llama_pos)length, -1))
        sequence->length = length;
    else
        clear(sequence);
    return HEARTH_OK;
}

hearth_status sequence_eval(hearth_engine_sequence *sequence, const hearth_eval *eval, hearth_error *error) {
    size_t first_row = eval->count - eval->rows;
    llama_batch_ext_clear(sequence->batch);
    for (size_t i = 0; i < eval->count; i++) {
        llama_pos position = (llama_pos)(sequence->length + i);
        int32_t index = llama_batch_ext_add_token(sequence->batch, MAIN, eval->tokens[i]);
        llama_batch_ext_set_pos(sequence->batch, index, (llama_pos[]){position, position, position, 0});
        llama_batch_ext_set_output_logits(sequence->batch, index, i >= first_row);
    }
    runtime_forget_log();
    sequence->running = eval;
    int32_t result = llama_process(sequence->context, LLAMA_PROCESS_TYPE_DECODE, sequence->batch);
    sequence->running = NULL;
    if (result == 2) {
        if (!llama_memory_seq_rm(sequence->memory, MAIN, (llama_pos)sequence->length, -1))
            clear(sequence);
        return FAIL(error, HEARTH_CANCELLED, "cancelled");
    }
    if (result != 0)
        return runtime_failure(error, HEARTH_ENGINE_FAILED, "llama.cpp could not evaluate a batch");
    sequence->length += eval->count;
    size_t width = (size_t)llama_vocab_n_tokens(sequence->model->vocabulary);
    for (size_t row = 0; row < eval->rows; row++) {
        const float *logits = llama_get_logits_ith(sequence->context, (int32_t)(first_row + row));
        if (!logits)
            return runtime_failure(error, HEARTH_ENGINE_FAILED, "llama.cpp gave no logits");
        memcpy(eval->logits + row * width, logits, width * sizeof *logits);
    }
    return HEARTH_OK;
}

/* llama.cpp leaves out of a saved sequence the cells that its last token cannot see, so a range of a windowed model
 * is saved in pieces that never cross a multiple of the window. */
static size_t piece_end(const hearth_engine_sequence *sequence, size_t from, size_t to) {
    size_t window = (size_t)MAX(llama_model_n_swa(sequence->model->weights), 0);
    return window ? MIN(to, (from / window + 1) * window) : to;
}

/* Appends the piece's size and its bytes. */
static hearth_status save_piece(hearth_engine_sequence *sequence, char **data, size_t *size, hearth_error *error) {
    uint64_t bytes = llama_state_seq_get_size(sequence->context, SCRATCH);
    char *grown = realloc(*data, *size + sizeof bytes + bytes);
    if (!grown)
        return FAIL_COUNTS(error, HEARTH_NO_MEMORY, bytes, 0, "no memory for %s of state", size_text(bytes).text);
    *data = grown;
    memcpy(grown + *size, &bytes, sizeof bytes);
    *size += sizeof bytes;
    if (bytes == 0 || llama_state_seq_get_data(sequence->context, (uint8_t *)grown + *size, bytes, SCRATCH) != bytes)
        return runtime_failure(error, HEARTH_ENGINE_FAILED, "llama.cpp could not copy its state out");
    *size += bytes;
    return HEARTH_OK;
}

hearth_status sequence_save(hearth_engine_sequence *sequence, size_t from, size_t to, void **data, size_t *size,
                            hearth_error *error) {
    char *saved = NULL;
    hearth_status status = HEARTH_OK;
    *size = 0;
    runtime_forget_log();
    for (size_t end = 0; from < to && status == HEARTH_OK; from = end) {
        end = piece_end(sequence, from, to);
        llama_memory_seq_cp(sequence->memory, MAIN, SCRATCH, (llama_pos)from, (llama_pos)end);
        status = save_piece(sequence, &saved, size, error);
        llama_memory_seq_rm(sequence->memory, SCRATCH, -1, -1);
    }
    *data = status == HEARTH_OK ? saved : NULL;
    if (status != HEARTH_OK)
        free(saved);
    return status;
}

static void adopt_scratch(hearth_engine_sequence *sequence) {
    llama_memory_seq_cp(sequence->memory, SCRATCH, MAIN, -1, -1);
    llama_memory_seq_rm(sequence->memory, SCRATCH, -1, -1);
}

/* Recurrent memory refuses to drop a tail. Here its state is about to be replaced, so only the cells matter. */
static void keep_cells(hearth_engine_sequence *sequence, size_t length) {
    if (length == 0) {
        clear(sequence);
    } else if (length < sequence->length) {
        llama_memory_seq_cp(sequence->memory, MAIN, SCRATCH, 0, (llama_pos)length);
        llama_memory_seq_rm(sequence->memory, MAIN, -1, -1);
        adopt_scratch(sequence);
    }
}

hearth_status sequence_load(hearth_engine_sequence *sequence, size_t from, size_t to, const void *data, size_t size,
                            hearth_error *error) {
    const uint8_t *bytes = data;
    runtime_forget_log();
    keep_cells(sequence, from);
    for (uint64_t piece = 0; size >= sizeof piece; bytes += piece, size -= piece) {
        memcpy(&piece, bytes, sizeof piece);
        bytes += sizeof piece;
        size -= sizeof piece;
        if (piece > size || llama_state_seq_set_data(sequence->context, bytes, piece, SCRATCH) != piece)
            break;
        adopt_scratch(sequence);
    }
    sequence->length = to;
    if (size == 0 && llama_memory_seq_pos_max(sequence->memory, MAIN) + 1 == (llama_pos)to)
        return HEARTH_OK;
    clear(sequence);
    return runtime_failure(error, HEARTH_CORRUPT, "llama.cpp refused the saved state");
}

void sequence_memory(const hearth_engine_sequence *sequence, hearth_memory *memory) {
    const hearth_engine_model *model = sequence->model;
    memory->kv_bytes = (int64_t)(model->kv_bytes_per_token * llama_n_ctx(sequence->context));
    if (!model->on_cpu)
        memory->device_bytes = memory->kv_bytes + (int64_t)llama_model_size(model->weights);
}
