#include "folder/encoder.h"

#include "base/text.h"
#include "base/utf8.h"

#include <ctype.h>
#include <stdio.h>

#define MAX_TEXT_SIZE GIB

uint32_t character_of_byte(unsigned char byte) {
    if (byte <= ' ')
        return 0x100 + byte;
    if (byte >= 0x7F && byte <= 0xA0)
        return 0x121 + byte - 0x7F;
    return byte == 0xAD ? 0x143 : byte;
}

static void spell_bytes(buffer *out, const char *bytes, size_t size) {
    buffer_resize(out, 0);
    for (size_t i = 0; i < size; i++) {
        uint32_t code = character_of_byte((unsigned char)bytes[i]);
        if (code >= 0x80)
            buffer_putc(out, (char)(0xC0 | code >> 6));
        buffer_putc(out, (char)(code >= 0x80 ? 0x80 | (code & 0x3F) : code));
    }
}

static void find_byte_tokens(encoder *coder, bool has_fallback) {
    buffer spelling = {0};
    for (size_t byte = 0; byte < COUNT_OF(coder->byte_tokens); byte++) {
        buffer_resize(&spelling, 0);
        if (coder->cuts.is_byte_level)
            spell_bytes(&spelling, &(char){(char)byte}, 1);
        else if (has_fallback)
            buffer_format(&spelling, "<0x%02zX>", byte);
        coder->byte_tokens[byte] = piece_id(coder->pieces, buffer_text(&spelling), spelling.size);
    }
    buffer_free(&spelling);
}

hearth_status encoder_read(const json_t *tokenizer, encoder *coder, hearth_error *error) {
    const json_t *model = json_object_get(tokenizer, "model");
    *coder = (encoder){.pieces = json_incref(json_object_get(model, "vocab")), .added = json_object()};
    const char *type = json_text_at(model, "type", "BPE"), *unknown = json_text_at(model, "unk_token", "");
    if (!text_equals(type, "BPE") || *json_text_at(model, "continuing_subword_prefix", "") ||
        *json_text_at(model, "end_of_word_suffix", ""))
        return FAIL(error, HEARTH_UNSUPPORTED,
                    "the model's tokenizer.json is %s, and Hearth has only plain BPE; use the model's GGUF form", type);
    TRY(splitter_read(tokenizer, &coder->cuts, error));
    if (!merges_read(&coder->merges, coder->pieces, json_object_get(model, "merges")))
        return FAIL(
            error, HEARTH_BAD_MODEL,
            "the merges in the model's tokenizer.json do not fit its vocabulary; pull or build the model again");
    coder->unknown = piece_id(coder->pieces, unknown, strlen(unknown));
    coder->tries_whole_words = json_flag_at(model, "ignore_merges", false);
    find_byte_tokens(coder, json_flag_at(model, "byte_fallback", false));
    return HEARTH_OK;
}

void encoder_free(encoder *coder) {
    splitter_free(&coder->cuts);
    merges_free(&coder->merges);
    json_decref(coder->pieces);
    json_decref(coder->added);
}

void encoder_add_whole(encoder *coder, json_t *added) {
    const char *text = json_text_at(added, "content", "");
    json_object_set(coder->added, text, added);
    coder->longest_added = MAX(coder->longest_added, strlen(text));
    coder->starts_added[(unsigned char)text[0]] = true;
}

typedef struct encoding {
    encoder *coder;
    hearth_tokens tokens;
    buffer spelling;
} encoding;

/* A vocabulary without a token for some byte, and without one for the unknown, has no way to say it. */
static void add_bytes(encoding *run, const char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        hearth_token token = run->coder->byte_tokens[(unsigned char)bytes[i]];
        if (token != HEARTH_NO_TOKEN || (token = run->coder->unknown) != HEARTH_NO_TOKEN)
            LIST_PUSH(&run->tokens, token);
    }
}

static void add_characters(encoding *run, const char *word, size_t size) {
    for (size_t at = 0, step; at < size; at += step) {
        step = MAX(utf8_decode(word + at, size - at, NULL), 1);
        hearth_token token = piece_id(run->coder->pieces, word + at, step);
        if (token == HEARTH_NO_TOKEN)
            add_bytes(run, word + at, step);
        else
            LIST_PUSH(&run->tokens, token);
    }
}

static hearth_token whole_word(encoding *run, const char *word, size_t size) {
    if (!run->coder->cuts.is_byte_level)
        return piece_id(run->coder->pieces, word, size);
    spell_bytes(&run->spelling, word, size);
    return piece_id(run->coder->pieces, run->spelling.data, run->spelling.size);
}

static void add_word(const char *word, size_t size, void *context) {
    encoding *run = context;
    size_t first = run->tokens.count;
    hearth_token whole = run->coder->tries_whole_words ? whole_word(run, word, size) : HEARTH_NO_TOKEN;
    if (whole != HEARTH_NO_TOKEN)
        LIST_PUSH(&run->tokens, whole);
    else if (run->coder->cuts.is_byte_level)
        add_bytes(run, word, size);
    else
        add_characters(run, word, size);
    if (run->tokens.count > first)
        run->tokens.count =
            first + merges_apply(&run->coder->merges, run->tokens.items + first, run->tokens.count - first);
}

/* The longest added token that the text starts with, or NULL. */
static const json_t *added_at(const encoder *coder, const char *text, size_t size, size_t *matched) {
    if (!coder->starts_added[(unsigned char)text[0]])
        return NULL;
    for (*matched = MIN(size, coder->longest_added); *matched > 0; --*matched) {
        const json_t *added = json_object_getn(coder->added, text, *matched);
        if (added)
            return added;
    }
    return NULL;
}

static hearth_status add_plain(encoding *run, const char *text, size_t size, hearth_error *error) {
    return size ? splitter_run(&run->coder->cuts, text, size, add_word, run, error) : HEARTH_OK;
}

static hearth_status add_text(encoding *run, const char *text, size_t size, hearth_error *error) {
    size_t plain = 0;
    for (size_t at = 0, matched; at < size;) {
        const json_t *added = added_at(run->coder, text + at, size - at, &matched);
        if (!added) {
            at++;
            continue;
        }
        size_t end = at;
        while (json_flag_at(added, "lstrip", false) && end > plain && isspace((unsigned char)text[end - 1]))
            end--;
        TRY(add_plain(run, text + plain, end - plain, error));
        LIST_PUSH(&run->tokens, (hearth_token)json_integer_at(added, "id", 0));
        at += matched;
        while (json_flag_at(added, "rstrip", false) && at < size && isspace((unsigned char)text[at]))
            at++;
        plain = at;
    }
    return add_plain(run, text + plain, size - plain, error);
}

hearth_status encoder_run(encoder *coder, const char *text, size_t size, hearth_token **tokens, size_t *count,
                          hearth_error *error) {
    if (size > MAX_TEXT_SIZE)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, size, MAX_TEXT_SIZE, "the text is too long to tokenize");
    encoding run = {.coder = coder};
    hearth_status status = add_text(&run, text, size, error);
    buffer_free(&run.spelling);
    if (status != HEARTH_OK) {
        free(run.tokens.items);
        return status;
    }
    *tokens = run.tokens.items;
    *count = run.tokens.count;
    return HEARTH_OK;
}
