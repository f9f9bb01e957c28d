#include "folder/vocabulary.h"

#include "base/file.h"
#include "base/text.h"
#include "base/utf8.h"

#include <ctype.h>

#define MAX_TOKENS (1 << 22)
#define SPECIAL (HEARTH_TOKEN_CONTROL | HEARTH_TOKEN_ADDED)

typedef void (*piece_decoder)(buffer *out, const char *piece, size_t size);

/* -1 for a character that stands for no byte. */
static int byte_of_character(uint32_t code) {
    if (code < 0x100)
        return (int)code;
    for (int byte = 0; byte < 0x100; byte++)
        if (character_of_byte((unsigned char)byte) == code)
            return byte;
    return -1;
}

static void decode_byte_level(buffer *out, const char *piece, size_t size) {
    uint32_t code = 0;
    for (size_t at = 0, step; at < size && (step = utf8_decode(piece + at, size - at, &code)); at += step) {
        int byte = byte_of_character(code);
        if (byte < 0)
            buffer_append(out, piece + at, step);
        else
            buffer_putc(out, (char)byte);
    }
}

static void decode_sentence_piece(buffer *out, const char *piece, size_t size) {
    if (size == 6 && text_starts_with(piece, "<0x") && isxdigit((unsigned char)piece[3]) && piece[5] == '>') {
        buffer_putc(out, (char)strtol(piece + 3, NULL, 16));
        return;
    }
    for (size_t at = 0; at < size;) {
        bool is_space = text_starts_with(piece + at, SPACE_MARK);
        buffer_putc(out, is_space ? ' ' : piece[at]);
        at += is_space ? strlen(SPACE_MARK) : 1;
    }
}

/* The post-processor is one step, or a sequence of them. */
static const json_t *find_step(const json_t *stage, const char *type) {
    if (text_equals(json_text_at(stage, "type", ""), type))
        return stage;
    const json_t *steps = json_object_get(stage, "processors");
    for (size_t i = 0; i < json_array_size(steps); i++)
        if (text_equals(json_text_at(json_array_get(steps, i), "type", ""), type))
            return json_array_get(steps, i);
    return NULL;
}

static bool set_token(vocabulary *words, int64_t id, piece_decoder decode, const char *piece, size_t size,
                      unsigned flags) {
    if (id < 0 || id >= MAX_TOKENS || !piece)
        return false;
    while (words->entries.count <= (size_t)id)
        LIST_PUSH(&words->entries, (vocabulary_entry){0});
    size_t start = words->bytes.size;
    decode(&words->bytes, piece, size);
    words->entries.items[id] = (vocabulary_entry){(uint32_t)start, (uint32_t)(words->bytes.size - start), flags};
    return true;
}

static bool read_pieces(vocabulary *words, json_t *pieces, piece_decoder decode) {
    const char *piece;
    json_t *value;
    json_object_foreach (pieces, piece, value)
        if (!json_is_integer(value) || !set_token(words, json_integer_value(value), decode, piece, strlen(piece), 0))
            return false;
    return words->entries.count > 0;
}

static unsigned added_flags(const json_t *added, const char *text) {
    /* Some tokenizers do not call all their markup special, such as Qwen's <|fim_prefix|>. */
    bool is_markup = json_flag_at(added, "special", false) ||
                     (text_starts_with(text, "<|") && text_ends_with(text, "|>")) ||
                     (text_starts_with(text, "<\uFF5C") && text_ends_with(text, "\uFF5C>"));
    return (is_markup ? HEARTH_TOKEN_CONTROL : HEARTH_TOKEN_ADDED) |
           (json_flag_at(added, "lstrip", false) ? HEARTH_TOKEN_STRIPS_LEFT : 0) |
           (json_flag_at(added, "rstrip", false) ? HEARTH_TOKEN_STRIPS_RIGHT : 0);
}

static void copy_piece(buffer *out, const char *piece, size_t size) { buffer_append(out, piece, size); }

static bool read_added(vocabulary *words, const json_t *added_tokens, bool byte_level) {
    for (size_t i = 0; i < json_array_size(added_tokens); i++) {
        json_t *added = json_array_get(added_tokens, i);
        const char *text = json_text_at(added, "content", "");
        unsigned flags = added_flags(added, text);
        piece_decoder decode = byte_level || (flags & HEARTH_TOKEN_CONTROL) ? copy_piece : decode_sentence_piece;
        if (!set_token(words, json_integer_at(added, "id", -1), decode, text, strlen(text), flags))
            return false;
        if (flags & HEARTH_TOKEN_ADDED)
            encoder_add_whole(&words->coder, added);
    }
    return true;
}

static hearth_token find_special(const vocabulary *words, const char *text) {
    for (size_t i = 0; text && i < words->entries.count; i++) {
        vocabulary_entry entry = words->entries.items[i];
        if ((entry.flags & SPECIAL) && entry.size == strlen(text) &&
            memcmp(buffer_text(&words->bytes) + entry.start, text, entry.size) == 0)
            return (hearth_token)i;
    }
    return HEARTH_NO_TOKEN;
}

static hearth_token find_first_special(const vocabulary *words, const char *const *spellings) {
    hearth_token token = HEARTH_NO_TOKEN;
    while (token == HEARTH_NO_TOKEN && *spellings)
        token = find_special(words, *spellings++);
    return token;
}

/* tokenizer_config.json names a token by its text, or by an object that holds the text. */
static hearth_token configured_token(const vocabulary *words, const json_t *config, const char *key) {
    return find_special(words, json_text_at(config, key, json_text_at(json_object_get(config, key), "content", NULL)));
}

static void read_start(vocabulary *words, const json_t *tokenizer, const json_t *config) {
    const json_t *step = find_step(json_object_get(tokenizer, "post_processor"), "TemplateProcessing");
    const json_t *first = json_object_get(json_array_get(json_object_get(step, "single"), 0), "SpecialToken");
    hearth_token opening = find_special(words, json_text_at(first, "id", NULL));
    words->bos = opening != HEARTH_NO_TOKEN ? opening : configured_token(words, config, "bos_token");
    words->adds_bos = words->bos != HEARTH_NO_TOKEN && json_flag_at(config, "add_bos_token", opening == words->bos);
}

static void mark_end(vocabulary *words, int64_t id) {
    if (id < 0 || (uint64_t)id >= words->entries.count)
        return;
    words->entries.items[id].flags |= HEARTH_TOKEN_END;
    if (words->eos == HEARTH_NO_TOKEN)
        words->eos = (hearth_token)id;
}

void vocabulary_mark_ends(vocabulary *words, const json_t *ids) {
    for (size_t i = 0; i < MAX(json_array_size(ids), 1); i++) {
        const json_t *id = json_is_array(ids) ? json_array_get(ids, i) : ids;
        if (json_is_integer(id))
            mark_end(words, json_integer_value(id));
    }
}

/* Only the end tokens are taken from generation_config.json: its length caps and sampling settings are not ours. */
static hearth_status read_ends(model_folder *folder, vocabulary *words, const json_t *config, hearth_error *error) {
    static const char *const often_unlisted[] = {"<|im_end|>", "<|eot_id|>", "<end_of_turn>", "<|endoftext|>"};
    json_t *generation;
    TRY(folder_read_json(folder, "generation_config.json", &generation, error));
    mark_end(words, configured_token(words, config, "eos_token"));
    vocabulary_mark_ends(words, json_object_get(generation, "eos_token_id"));
    vocabulary_mark_ends(words, json_object_get(folder->config, "eos_token_id"));
    for (size_t i = 0; i < COUNT_OF(often_unlisted); i++)
        mark_end(words, find_special(words, often_unlisted[i]));
    json_decref(generation);
    return HEARTH_OK;
}

/* One template, or a list of named ones. */
static const char *configured_template(const json_t *config) {
    const json_t *templates = json_object_get(config, "chat_template");
    for (size_t i = 0; i < json_array_size(templates); i++)
        if (text_equals(json_text_at(json_array_get(templates, i), "name", ""), "default"))
            return json_text_at(json_array_get(templates, i), "template", NULL);
    return json_string_value(templates);
}

/* An editor's byte order mark and CRLF are no part of the prompt. */
static char *without_editor_marks(const char *text, size_t size) {
    buffer clean = {0};
    for (size_t at = utf8_bom_size(text, size); at < size; at++)
        if (text[at] != '\r' || text[at + 1] != '\n')
            buffer_putc(&clean, text[at]);
    return buffer_take(&clean);
}

static hearth_status read_template(model_folder *folder, vocabulary *words, const json_t *config, hearth_error *error) {
    static const char name[] = "chat_template.jinja";
    if (!folder_has(folder->path, name)) {
        words->chat_template = xstrdup(configured_template(config));
        return HEARTH_OK;
    }
    const char *path;
    TRY(folder_require(folder, name, &path, error));
    buffer text = {0};
    hearth_status status = file_read(path, MIB, &text, error);
    words->chat_template = without_editor_marks(buffer_text(&text), text.size);
    buffer_free(&text);
    return status;
}

static hearth_status read_all(model_folder *folder, vocabulary *words, const json_t *tokenizer, const json_t *config,
                              hearth_error *error) {
    TRY(encoder_read(tokenizer, &words->coder, error));
    bool byte_level = words->coder.cuts.is_byte_level;
    if (!read_pieces(words, words->coder.pieces, byte_level ? decode_byte_level : decode_sentence_piece) ||
        !read_added(words, json_object_get(tokenizer, "added_tokens"), byte_level))
        return FAIL(error, HEARTH_BAD_MODEL,
                    "the tokenizer.json in %s has no usable vocabulary; pull or build the model again", folder->path);
    read_start(words, tokenizer, config);
    TRY(read_ends(folder, words, config, error));
    return read_template(folder, words, config, error);
}

hearth_status vocabulary_open(model_folder *folder, vocabulary *words, hearth_error *error) {
    *words = (vocabulary){.bos = HEARTH_NO_TOKEN, .eos = HEARTH_NO_TOKEN};
    const char *path;
    TRY(folder_require(folder, "tokenizer.json", &path, error));
    json_t *tokenizer = NULL, *config = NULL;
    hearth_status status = folder_read_json(folder, "tokenizer.json", &tokenizer, error);
    if (status == HEARTH_OK)
        status = folder_read_json(folder, "tokenizer_config.json", &config, error);
    if (status == HEARTH_OK)
        status = read_all(folder, words, tokenizer, config, error);
    json_decref(tokenizer);
    json_decref(config);
    return status;
}

void vocabulary_close(vocabulary *words) {
    free(words->entries.items);
    buffer_free(&words->bytes);
    encoder_free(&words->coder);
    free(words->chat_template);
    *words = (vocabulary){0};
}

const char *vocabulary_bytes(const vocabulary *words, hearth_token token, size_t *size, unsigned *flags) {
    vocabulary_entry entry = (size_t)token < words->entries.count ? words->entries.items[token] : (vocabulary_entry){0};
    *size = entry.size;
    *flags = entry.flags;
    return buffer_text(&words->bytes) + entry.start;
}

#define FIM_SPELLINGS(part, short_name, deepseek_name)                                                                 \
    (const char *const[]) {                                                                                            \
        "<|fim_" part "|>", "<fim_" part ">", "<fim-" part ">", "\u2581<" short_name ">",                              \
            "<\uFF5Cfim\u2581" deepseek_name "\uFF5C>", NULL                                                           \
    }

hearth_status vocabulary_describe(const vocabulary *words, hearth_engine_model_info *info, hearth_error *error) {
    /* Added tokens may lie past the model's output, as Gemma's image marker does in its text models. */
    for (size_t i = info->vocab_size; i < words->entries.count; i++)
        if (!(words->entries.items[i].flags & SPECIAL))
            return FAIL(error, HEARTH_BAD_MODEL,
                        "tokenizer.json has %zu tokens but the model has %u; put the model's own tokenizer beside it",
                        words->entries.count, info->vocab_size);
    info->chat_template = words->chat_template;
    info->bos = words->bos;
    info->eos = words->eos;
    info->adds_bos = words->adds_bos;
    info->fim_prefix = find_first_special(words, FIM_SPELLINGS("prefix", "PRE", "begin"));
    info->fim_suffix = find_first_special(words, FIM_SPELLINGS("suffix", "SUF", "hole"));
    info->fim_middle = find_first_special(words, FIM_SPELLINGS("middle", "MID", "end"));
    return HEARTH_OK;
}
