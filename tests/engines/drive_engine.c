/* Calls an engine's table as the JSON on standard input asks, and prints what came of it: tests/support/engines.py. */
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "engine/engine.h"
#include "folder/trial.h"
#include "folder/vocabulary.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_int sockets;

/* An engine has no use for one. Each attempt is counted and refused. */
__attribute__((visibility("default"))) int socket(int domain, int type, int protocol) {
    (void)domain, (void)type, (void)protocol;
    sockets++;
    errno = EACCES;
    return -1;
}

typedef struct driver {
    const hearth_engine *engine;
    hearth_engine_model *model;
    hearth_engine_model_info info;
    hearth_engine_sequence *sequence;
    json_t *spans; /* by "from-to", as strings of any bytes */
} driver;

static json_t *describe_row(const float *row, size_t size) {
    size_t best = 0;
    for (size_t i = 0; i < size; i++)
        best = row[i] > row[best] ? i : best;
    return json_pack("{ss si sf}", "digest", digest_text(digest_of(row, size * sizeof *row)).text, "best", (int)best,
                     "logit", (double)row[best]);
}

static bool is_set(void *flag) { return *(bool *)flag; }

static hearth_status evaluate(driver *run, const json_t *step, json_t *result, hearth_error *error) {
    hearth_tokens tokens = {0};
    const json_t *given = json_object_get(step, "eval");
    for (size_t i = 0; i < json_array_size(given); i++)
        LIST_PUSH(&tokens, (hearth_token)json_integer_value(json_array_get(given, i)));
    bool cancelled = json_flag_at(step, "cancelled", false);
    size_t rows = (size_t)json_integer_at(step, "rows", 1), size = run->info.vocab_size;
    hearth_eval eval = {tokens.items, tokens.count, rows, xcalloc(rows * size + 1, sizeof(float)), is_set, &cancelled};
    hearth_status status = run->engine->eval(run->sequence, &eval, error);
    json_object_set_new(result, "rows", json_array());
    for (size_t row = 0; status == HEARTH_OK && row < rows; row++)
        json_array_append_new(json_object_get(result, "rows"), describe_row(eval.logits + row * size, size));
    free(eval.logits);
    free(tokens.items);
    return status;
}

static hearth_status move_span(driver *run, const json_t *step, bool saves, hearth_error *error) {
    const json_t *range = json_object_get(step, saves ? "save" : "load");
    size_t from = (size_t)json_integer_value(json_array_get(range, 0));
    size_t to = (size_t)json_integer_value(json_array_get(range, 1)), size;
    char key[48];
    snprintf(key, sizeof key, "%zu-%zu", from, to);
    const json_t *span = json_object_get(run->spans, key);
    if (!saves)
        return run->engine->load(run->sequence, from, to, json_string_value(span), json_string_length(span), error);
    void *data;
    TRY(run->engine->save(run->sequence, from, to, &data, &size, error));
    json_object_set_new(run->spans, key, json_stringn_nocheck(data, size));
    free(data);
    return HEARTH_OK;
}

static json_t *take_step(driver *run, const json_t *step) {
    json_t *result = json_object();
    hearth_error error;
    hearth_status status;
    if (json_object_get(step, "eval")) {
        status = evaluate(run, step, result, &error);
    } else if (json_object_get(step, "truncate")) {
        status = run->engine->truncate(run->sequence, (size_t)json_integer_at(step, "truncate", 0), &error);
    } else if (json_object_get(step, "reopen")) {
        run->engine->sequence_close(run->sequence);
        status = run->engine->sequence_open(run->model, &run->sequence, &error);
    } else {
        status = move_span(run, step, json_object_get(step, "save") != NULL, &error);
    }
    hearth_memory memory = {0};
    run->engine->memory(run->sequence, &memory);
    json_object_update_new(result, json_pack("{ss si sI}", "status", hearth_status_name(status), "length",
                                             (int)run->engine->length(run->sequence), "kv_bytes", memory.kv_bytes));
    return result;
}

static hearth_status run_steps(driver *run, const json_t *steps, json_t *out, hearth_error *error) {
    const hearth_engine_model_info *info = &run->info;
    TRY(engine_check_info(run->engine, info, error));
    json_t *results = json_array();
    json_object_update_new(
        out, json_pack("{ss ss? ss so so sb sb sb si si so}", "device", info->device, "provider", info->provider,
                       "arithmetic", info->arithmetic, "limitations", json_from_texts(info->limitations), "files",
                       json_from_texts(info->files), "appends", info->appends, "rewinds", info->rewinds, "saves",
                       info->saves, "max_rows", info->max_rows, "batch_size", info->batch_size, "steps", results));
    TRY(run->engine->sequence_open(run->model, &run->sequence, error));
    run->spans = json_object();
    for (size_t i = 0; i < json_array_size(steps); i++)
        json_array_append_new(results, take_step(run, json_array_get(steps, i)));
    json_decref(run->spans);
    run->engine->sequence_close(run->sequence);
    return HEARTH_OK;
}

static hearth_status run_trial(driver *run, json_t *out, hearth_error *error) {
    trial_result found;
    TRY(trial_run(run->engine, run->model, run->info.vocab_size, &found, error));
    json_object_set_new(out, "trial", json_pack("[bb]", found.appends, found.rewinds));
    return HEARTH_OK;
}

static hearth_status drive_model(const json_t *job, json_t *out, hearth_error *error) {
    driver run = {0};
    const char *path = json_text_at(job, "path", "");
    hearth_engine_options options = {.device = json_text_at(job, "device", "auto"),
                                     .kv_type = json_text_at(job, "kv_type", "f16"),
                                     .engine_options = json_text_at(job, "options", "{}"),
                                     .cache_folder = json_text_at(job, "cache", ""),
                                     .context = (uint32_t)json_integer_at(job, "context", 256),
                                     .threads = 1};
    hearth_model_facts facts;
    TRY(engine_for_path(path, NULL, &run.engine, error));
    TRY(run.engine->inspect(path, options.kv_type, &facts, error));
    json_object_update_new(out,
                           json_pack("{ss ss ss si sI sI}", "kv_type", facts.kv_type, "family", facts.family, "weights",
                                     facts.weights, "trained_context", facts.trained_context, "parameters",
                                     facts.parameters, "kv_bytes_per_token", facts.kv_bytes_per_token));
    if (!json_object_get(job, "steps"))
        return HEARTH_OK;
    TRY(run.engine->model_open(path, &options, &run.model, &run.info, error));
    hearth_status status = run_steps(&run, json_object_get(job, "steps"), out, error);
    if (status == HEARTH_OK && json_flag_at(job, "trial", false))
        status = run_trial(&run, out, error);
    run.engine->model_close(run.model);
    return status;
}

static hearth_status encode_texts(vocabulary *words, const json_t *texts, json_t *out, hearth_error *error) {
    hearth_engine_model_info info = {.vocab_size = (uint32_t)words->entries.count};
    TRY(vocabulary_describe(words, &info, error));
    json_t *encoded = json_array(), *decoded = json_array(), *flags = json_object();
    json_object_update_new(out, json_pack("{so so so ss? sb si si si}", "ids", encoded, "texts", decoded, "flags",
                                          flags, "template", info.chat_template, "adds_bos", info.adds_bos, "bos",
                                          info.bos, "eos", info.eos, "fim_prefix", info.fim_prefix));
    size_t size, count;
    unsigned token_flags;
    for (hearth_token token = 0; token < (hearth_token)info.vocab_size; token++) {
        const char *bytes = vocabulary_bytes(words, token, &size, &token_flags);
        if (token_flags)
            json_object_setn_new(flags, bytes, size, json_integer(token_flags));
    }
    for (size_t i = 0; i < json_array_size(texts); i++) {
        const json_t *text = json_array_get(texts, i);
        hearth_token *tokens;
        TRY(encoder_run(&words->coder, json_string_value(text), json_string_length(text), &tokens, &count, error));
        json_t *ids = json_array();
        buffer spelled = {0};
        for (size_t at = 0; at < count; at++) {
            const char *bytes = vocabulary_bytes(words, tokens[at], &size, &token_flags);
            buffer_append(&spelled, bytes, size);
            json_array_append_new(ids, json_integer(tokens[at]));
        }
        json_array_append_new(encoded, ids);
        json_array_append_new(decoded, json_from_bytes(buffer_text(&spelled), spelled.size));
        buffer_free(&spelled);
        free(tokens);
    }
    return HEARTH_OK;
}

static hearth_status drive_vocabulary(const json_t *job, json_t *out, hearth_error *error) {
    model_folder folder;
    vocabulary words = {0};
    hearth_status status = folder_open(json_text_at(job, "path", ""), &folder, error);
    if (status == HEARTH_OK)
        status = vocabulary_open(&folder, &words, error);
    if (status == HEARTH_OK)
        status = encode_texts(&words, json_object_get(job, "texts"), out, error);
    vocabulary_close(&words);
    folder_close(&folder);
    return status;
}

static hearth_status describe(const char *name, json_t *out, hearth_error *error) {
    const hearth_engine *engine;
    char *text;
    TRY(engine_load(name, &engine, error));
    TRY(engine->describe(&text, error));
    json_object_update_new(out, json_loads(text, 0, NULL));
    free(text);
    return HEARTH_OK;
}

int main(void) {
    json_t *job = json_loadf(stdin, JSON_ALLOW_NUL, NULL), *out = json_object();
    hearth_error error;
    const char *described = json_text_at(job, "describe", NULL);
    hearth_status status = described                       ? describe(described, out, &error)
                           : json_object_get(job, "texts") ? drive_vocabulary(job, out, &error)
                                                           : drive_model(job, out, &error);
    if (status != HEARTH_OK)
        json_object_set_new(out, "error", json_from_error(&error));
    json_object_update_new(out,
                           json_pack("{si ss?}", "sockets", sockets, "telemetry_off", getenv("ORT_DISABLE_TELEMETRY")));
    json_dumpf(out, stdout, JSON_COMPACT);
    json_decref(out);
    json_decref(job);
    return 0;
}
