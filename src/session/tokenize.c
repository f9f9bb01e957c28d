/* Text to tokens. Markup is split off here, so every engine treats it alike and none ever sees a whole spelling:
 * where one must stay text, the run is cut after its first character. */
#include "base/utf8.h"
#include "session/private.h"
#include "session/text_pieces.h"

#include <ctype.h>

#define LARGEST_TEXT (64 * MIB)
#define REMEMBERED_BYTES (8 * MIB)
enum { SHORTEST_REMEMBERED_RUN = 16 };

typedef struct tokenizing {
    hearth_model *model;
    const marked_text *source;
    hearth_tokens *out;
    size_t first;  /* where this text's tokens start in `out` */
    size_t offset; /* the next of the source's offsets */
    hearth_error *error;
} tokenizing;

static hearth_status ask_engine(hearth_model *model, const char *text, size_t size, hearth_tokens *out,
                                hearth_error *error) {
    hearth_token *tokens = NULL;
    size_t count = 0;
    hearth_error failed = {0};
    if (model->engine->tokenize(model->handle, text, size, &tokens, &count, &failed) != HEARTH_OK)
        return FAIL(error, failed.status, "%s", failed.message);
    tokens_append(out, tokens, count);
    free(tokens);
    return HEARTH_OK;
}

static hearth_status tokenize_remembering(hearth_model *model, const char *text, size_t size, hearth_tokens *out,
                                          hearth_error *error) {
    if (size < SHORTEST_REMEMBERED_RUN)
        return ask_engine(model, text, size, out, error);
    digest key = digest_of(text, size);
    const json_t *known = json_object_getn(model->runs, (const char *)&key, sizeof key);
    if (known) {
        tokens_append(out, (const void *)json_string_value(known), json_string_length(known) / sizeof(hearth_token));
        return HEARTH_OK;
    }
    size_t start = out->count;
    TRY(ask_engine(model, text, size, out, error));
    size_t bytes = (out->count - start) * sizeof(hearth_token);
    if (model->run_bytes > REMEMBERED_BYTES) {
        json_object_clear(model->runs);
        model->run_bytes = 0;
    }
    model->run_bytes += bytes + 128;
    json_object_setn_new_nocheck(model->runs, (const char *)&key, sizeof key,
                                 json_stringn_nocheck((const char *)(out->items + start), bytes));
    return HEARTH_OK;
}

/* Text that goes on from a cut must not gain a space. A line end never merges, so it takes the space and is dropped. */
static hearth_status tokenize_without_space(hearth_model *model, const char *text, size_t size, hearth_tokens *out,
                                            hearth_error *error) {
    buffer led = {0};
    hearth_tokens tokens = {0};
    buffer_putc(&led, '\n');
    buffer_append(&led, text, size);
    hearth_status status = tokenize_remembering(model, led.data, led.size, &tokens, error);
    size_t skipped = 0;
    for (bool found = false; !found && skipped < tokens.count; skipped++) {
        size_t length = 0;
        const char *bytes = hearth_token_bytes(model, tokens.items[skipped], &length);
        found = length && memchr(bytes, '\n', length);
    }
    if (skipped)
        tokens_append(out, tokens.items + skipped, tokens.count - skipped);
    hearth_tokens_free(&tokens);
    buffer_free(&led);
    return status;
}

/* Settles the offsets that lie before `end`, the byte at which the token at `index` ends. */
static void settle_offsets(tokenizing *job, size_t end, size_t index) {
    const marked_text *source = job->source;
    for (; job->offset < source->offset_count && source->offsets[job->offset] < end; job->offset++)
        source->offsets[job->offset] = index - job->first;
}

static hearth_status add_piece(tokenizing *job, size_t start, size_t end, bool after_cut) {
    hearth_model *model = job->model;
    size_t index = job->out->count;
    bool adds_space = model->vocabulary.adds_space;
    TRY((adds_space && after_cut ? tokenize_without_space : tokenize_remembering)(model, job->source->text + start,
                                                                                  end - start, job->out, job->error));
    size_t at = start + 1 - (adds_space && !after_cut);
    for (; index < job->out->count && job->offset < job->source->offset_count; index++) {
        size_t length = 0;
        hearth_token_bytes(model, job->out->items[index], &length);
        at += length;
        settle_offsets(job, MIN(at - 1, end), index);
    }
    return HEARTH_OK;
}

static hearth_status add_run(tokenizing *job, size_t start, size_t end, bool after_cut) {
    for (size_t cut = 0; start < end; start = cut, after_cut = true) {
        cut = start + text_piece_size(job->source->text + start, end - start);
        TRY(add_piece(job, start, cut, after_cut));
    }
    return HEARTH_OK;
}

static bool is_literal(const marked_text *source, size_t *next, text_range spelling) {
    while (*next < source->literal_count && source->literal[*next].end <= spelling.start)
        ++*next;
    return *next < source->literal_count && source->literal[*next].start < spelling.end;
}

static text_range with_swallowed_space(const marked_text *source, size_t earliest, text_range range, unsigned flags) {
    const unsigned char *text = (const unsigned char *)source->text;
    while (flags & HEARTH_TOKEN_STRIPS_LEFT && range.start > earliest && isspace(text[range.start - 1]))
        range.start--;
    while (flags & HEARTH_TOKEN_STRIPS_RIGHT && range.end < source->size && isspace(text[range.end]))
        range.end++;
    return range;
}

static hearth_status add_text(tokenizing *job) {
    const marked_text *source = job->source;
    const hearth_engine_model_info *info = &job->model->info;
    size_t at = 0;
    size_t literal = 0;
    bool after_cut = false;
    for (bool first = true;; first = false) {
        text_range found = {0};
        hearth_token token = model_find_markup(job->model, source->text + at, source->size - at, &found);
        found = (text_range){at + found.start, at + found.end};
        bool stays_text = token != HEARTH_NO_TOKEN && is_literal(source, &literal, found);
        if (first && source->starts_prompt && info->adds_bos && (token != info->bos || stays_text || found.start > 0))
            LIST_PUSH(job->out, info->bos);
        if (token == HEARTH_NO_TOKEN)
            return add_run(job, at, source->size, after_cut);
        if (stays_text) {
            found.end = found.start + MAX(utf8_decode(source->text + found.start, source->size - found.start, NULL), 1);
            TRY(add_run(job, at, found.end, after_cut));
        } else {
            found = with_swallowed_space(source, at, found, model_token_flags(job->model, token));
            TRY(add_run(job, at, found.start, after_cut));
            settle_offsets(job, found.end, job->out->count);
            LIST_PUSH(job->out, token);
        }
        at = found.end;
        after_cut = stays_text;
    }
}

hearth_status model_tokenize(hearth_model *model, const marked_text *text, hearth_tokens *tokens, hearth_error *error) {
    if (text->size > LARGEST_TEXT)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, text->size, LARGEST_TEXT, "the text has %s, and the limit is %s",
                           size_text(text->size).text, size_text(LARGEST_TEXT).text);
    size_t valid = utf8_valid_size(text->text, text->size);
    if (valid < text->size)
        return FAIL(error, HEARTH_INVALID, "the text is not UTF-8 at byte %zu", valid);
    tokenizing job = {.model = model, .source = text, .out = tokens, .first = tokens->count, .error = error};
    uv_mutex_lock(&model->lock);
    hearth_status status = add_text(&job);
    uv_mutex_unlock(&model->lock);
    if (status != HEARTH_OK)
        tokens->count = job.first;
    settle_offsets(&job, SIZE_MAX, tokens->count);
    return status;
}

hearth_status hearth_tokenize(hearth_model *model, const char *text, size_t size, unsigned flags, hearth_tokens *tokens,
                              hearth_error *error) {
    marked_text source = {.text = size ? text : "",
                          .size = size,
                          .literal = &(text_range){0, size},
                          .literal_count = flags & HEARTH_TEXT_CONTROL ? 0 : 1,
                          .starts_prompt = flags & HEARTH_TEXT_START};
    return model_tokenize(model, &source, tokens, error);
}
