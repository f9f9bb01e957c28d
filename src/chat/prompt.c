#include "chat/prompt.h"

#include "base/text.h"
#include "base/utf8.h"
#include "chat/conversation.h"
#include "chat/jinja.h"
#include "chat/request.h"

#include <ctype.h>

#define SAMPLE_BYTES (32 * KIB)
#define GENEROUS_BYTES_PER_TOKEN 16
#define NOWHERE SIZE_MAX

/* ---- Far too long ---- */

typedef struct text_tally {
    uint64_t bytes;
    const char *longest;
    size_t longest_size;
} text_tally;

static void tally_bytes(text_tally *tally, const char *text, size_t size) {
    tally->bytes += size;
    if (size > tally->longest_size) {
        tally->longest = text;
        tally->longest_size = size;
    }
}

/* A string, or all the strings and keys inside a value. */
static void tally_text(text_tally *tally, const json_t *text) {
    tally_bytes(tally, json_string_value(text), json_string_length(text));
    for (size_t i = 0; i < json_array_size(text); i++)
        tally_text(tally, json_array_get(text, i));
    const char *key;
    json_t *item;
    json_object_foreach ((json_t *)text, key, item) {
        tally_bytes(tally, key, strlen(key));
        tally_text(tally, item);
    }
}

/* Tokenising megabytes only to refuse them takes seconds, so their count is scaled up from a sample. */
static hearth_status refuse_far_too_long(hearth_model *model, const json_t *request, hearth_error *error) {
    uint32_t context = hearth_model_profile(model)->context;
    size_t messages = json_array_size(json_object_get(request, "messages"));
    if (messages > context)
        return FAIL_COUNTS(error, HEARTH_CONTEXT_EXCEEDED, messages, context,
                           "the prompt has %zu messages, but the context holds only %u tokens", messages, context);
    text_tally tally = {0};
    tally_text(&tally, json_object_get(request, "prompt"));
    tally_text(&tally, json_object_get(request, "suffix"));
    size_t index;
    json_t *message;
    tally_text(&tally, json_object_get(request, "tools"));
    json_array_foreach (json_object_get(request, "messages"), index, message) {
        tally_text(&tally, json_object_get(message, "tool_calls"));
        for (size_t i = 0; i < message_part_count(message); i++)
            tally_text(&tally, message_part_text(message, i));
    }
    if (tally.bytes <= 4 * SAMPLE_BYTES + (uint64_t)GENEROUS_BYTES_PER_TOKEN * context)
        return HEARTH_OK;
    size_t size = utf8_whole_size(tally.longest, MIN(tally.longest_size, SAMPLE_BYTES));
    hearth_tokens tokens = {0};
    hearth_status status = hearth_tokenize(model, tally.longest, size, HEARTH_TEXT_PLAIN, &tokens, error);
    size_t needed = (size_t)(tally.bytes * tokens.count / MAX(size, 1));
    hearth_tokens_free(&tokens);
    if (status != HEARTH_OK || needed <= 2 * (size_t)context)
        return status;
    return FAIL_COUNTS(error, HEARTH_CONTEXT_EXCEEDED, needed, context,
                       "the prompt has about %zu tokens, but the context holds %u", needed, context);
}

/* ---- Text without a template ---- */

static hearth_status add_text(hearth_model *model, const json_t *text, unsigned flags, chat_prompt *prompt,
                              hearth_error *error) {
    const char *bytes = text ? json_string_value(text) : "";
    buffer_append(&prompt->text, bytes, json_string_length(text));
    return hearth_tokenize(model, bytes, json_string_length(text), flags, &prompt->tokens, error);
}

static void add_token(const hearth_model *model, hearth_token token, chat_prompt *prompt) {
    size_t size = 0;
    const char *bytes = hearth_token_bytes(model, token, &size);
    buffer_append(&prompt->text, bytes, size);
    tokens_append(&prompt->tokens, &token, 1);
}

static hearth_status add_numbered(hearth_model *model, const json_t *numbers, chat_prompt *prompt,
                                  hearth_error *error) {
    uint32_t vocab_size = hearth_model_profile(model)->vocab_size;
    for (size_t i = 0; i < json_array_size(numbers); i++) {
        const json_t *number = json_array_get(numbers, i);
        if (!json_is_integer(number) || (uint64_t)json_integer_value(number) >= vocab_size)
            return FAIL(error, HEARTH_INVALID, "prompt[%zu] is not a token number below %u", i, vocab_size);
        add_token(model, (hearth_token)json_integer_value(number), prompt);
    }
    return HEARTH_OK;
}

static hearth_status make_completion(hearth_model *model, const json_t *request, chat_prompt *prompt,
                                     hearth_error *error) {
    const json_t *text = request_get(request, "prompt"), *suffix = request_get(request, "suffix");
    if (json_is_array(text))
        return add_numbered(model, text, prompt, error);
    const hearth_engine_model_info *info = model_info(model);
    unsigned flags = json_flag_at(request, "raw", false) ? HEARTH_TEXT_CONTROL : HEARTH_TEXT_PLAIN;
    bool fills = info->fim_prefix != HEARTH_NO_TOKEN && info->fim_suffix != HEARTH_NO_TOKEN &&
                 info->fim_middle != HEARTH_NO_TOKEN;
    if (!fills && json_string_length(suffix))
        return FAIL(error, HEARTH_UNSUPPORTED,
                    "suffix needs a model with fill-in-the-middle tokens; this one has none");
    if (!fills || !suffix)
        return add_text(model, text, flags | HEARTH_TEXT_START, prompt, error);
    TRY(add_text(model, NULL, HEARTH_TEXT_START, prompt, error));
    add_token(model, info->fim_prefix, prompt);
    TRY(add_text(model, text, flags, prompt, error));
    add_token(model, info->fim_suffix, prompt);
    TRY(add_text(model, suffix, flags, prompt, error));
    add_token(model, info->fim_middle, prompt);
    return HEARTH_OK;
}

/* ---- Messages ---- */

static hearth_status render(const conversation *talk, unshielded *out, size_t *places, size_t place_count,
                            hearth_error *error) {
    json_t *variables = conversation_variables(talk, places != NULL);
    buffer shielded = {0};
    hearth_status status = jinja_render(talk->format->compiled, variables, &shielded, error);
    if (status == HEARTH_OK)
        shield_remove(&shielded, out, places, place_count);
    buffer_free(&shielded);
    json_decref(variables);
    return status;
}

/* Signs in the text could sway a template, so places come from a second run whose text is not used. Where the two
 * runs differ, places count from the start before the first difference, and from the end after it. */
static size_t *find_places(const conversation *talk, const buffer *text, size_t count) {
    size_t *places = xcalloc(count + 1, sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[i] = NOWHERE;
    unshielded other = {0};
    render(talk, &other, places, count, NULL);
    size_t same = 0, shorter = MIN(text->size, other.text.size);
    while (same < shorter && text->data[same] == other.text.data[same])
        same++;
    for (size_t i = 0; i < count; i++)
        if (places[i] != NOWHERE && places[i] > same)
            places[i] = text->size - MIN(other.text.size - places[i], text->size - same);
    unshielded_free(&other);
    /* Parts stay in order, and one that is missing is empty. */
    for (size_t i = 0; i < count; i++) {
        size_t before = i ? places[i - 1] : 0;
        if (i % 2 == 0 && places[i] == NOWHERE)
            places[i + 1] = NOWHERE;
        places[i] = places[i] == NOWHERE ? before : MAX(places[i], before);
    }
    return places;
}

static void mark_until(chat_prompt *prompt, size_t end, hearth_meaning meaning, bool may_extend) {
    hearth_mark *last = prompt->marks.count ? &prompt->marks.items[prompt->marks.count - 1] : NULL;
    if (last && last->meaning == meaning && may_extend)
        last->end = end;
    else if (end > (last ? last->end : 0))
        LIST_PUSH(&prompt->marks, (hearth_mark){end, meaning});
}

/* What the template writes between two parts, which is where the tools stand, is worth as much as the dearer.
 * Each message ends a mark: a model that cannot rewind gets its checkpoints there. */
static void set_ranges(chat_prompt *prompt, const size_t *places) {
    const prompt_part *before = NULL;
    for (size_t i = 0; i < prompt->parts.count; i++) {
        prompt_part *part = &prompt->parts.items[i];
        part->token_start = places[2 * i];
        part->token_end = places[2 * i + 1];
        if (part->token_start == part->token_end)
            continue;
        hearth_meaning between = before ? MAX(before->meaning, part->meaning) : HEARTH_MEANING_INSTRUCTIONS;
        bool same_message = before && before->message == part->message;
        mark_until(prompt, part->token_start, between, same_message);
        mark_until(prompt, part->token_end, part->meaning,
                   same_message || !before || before->token_end < part->token_start);
        before = part;
    }
}

static bool ends_with_tag(const buffer *text, const char *tag) {
    size_t end = text->size, size = strlen(tag);
    while (end > 0 && isspace((unsigned char)text->data[end - 1]))
        end--;
    return end >= size && memcmp(text->data + end - size, tag, size) == 0;
}

static reasoning_state settle_reasoning(const conversation *talk, buffer *text) {
    reasoning_tags tags = talk->format->reasoning;
    if (!tags.open || talk->end != END_OPEN_TURN || ends_with_tag(text, tags.close))
        return REASONING_OVER;
    if (!ends_with_tag(text, tags.open))
        return REASONING_MAY_START;
    if (json_flag_at(talk->request, "thinking", true))
        return REASONING_OPEN;
    buffer_format(text, "\n%s\n\n", tags.close);
    return REASONING_OVER;
}

static hearth_status tokenize_rendered(const conversation *talk, const unshielded *rendered, chat_prompt *prompt,
                                       hearth_error *error) {
    size_t count = 2 * prompt->parts.count;
    size_t *places = find_places(talk, &rendered->text, count);
    marked_text marked = {
        .text = buffer_text(&rendered->text),
        .size = rendered->text.size,
        .literal = rendered->literal.items,
        .literal_count = rendered->literal.count,
        .offsets = places,
        .offset_count = count,
        .starts_prompt = true,
    };
    hearth_status status = model_tokenize(talk->format->model, &marked, &prompt->tokens, error);
    if (status == HEARTH_OK)
        set_ranges(prompt, places);
    free(places);
    return status;
}

static hearth_status make_chat(const chat_format *format, const json_t *request, conversation_end end,
                               chat_prompt *prompt, reasoning_state *reasoning, hearth_error *error) {
    conversation talk = conversation_make(format, request, end, prompt);
    unshielded rendered = {0};
    hearth_status status = render(&talk, &rendered, NULL, 0, error);
    if (status == HEARTH_OK && end == END_AFTER_TEXT && !rendered.was_cut)
        status = FAIL(error, HEARTH_UNSUPPORTED, "the model's chat template leaves out the message to go on with");
    if (status == HEARTH_OK) {
        *reasoning = settle_reasoning(&talk, &rendered.text);
        status = tokenize_rendered(&talk, &rendered, prompt, error);
        prompt->text = rendered.text;
        rendered.text = (buffer){0};
    }
    unshielded_free(&rendered);
    conversation_free(&talk);
    return status;
}

static conversation_end end_of(const json_t *request) {
    const json_t *messages = json_object_get(request, "messages");
    const json_t *last = json_array_get(messages, json_array_size(messages) - 1);
    bool goes_on = json_flag_at(request, "continue", false) && text_equals(json_text_at(last, "role", ""), "assistant");
    return goes_on ? END_AFTER_TEXT : END_OPEN_TURN;
}

hearth_status prompt_prepare(hearth_model *model, const json_t *request, const chat_format **format,
                             hearth_error *error) {
    *format = NULL;
    /* First, since checking a call parses its arguments. */
    TRY(refuse_far_too_long(model, request, error));
    TRY(request_check(request, error));
    return request_get(request, "messages") ? chat_format_of(model, format, error) : HEARTH_OK;
}

hearth_status prompt_make(hearth_model *model, const chat_format *format, const json_t *request, chat_prompt *prompt,
                          reasoning_state *reasoning, hearth_error *error) {
    *prompt = (chat_prompt){0};
    *reasoning = REASONING_OVER;
    hearth_status status = format ? make_chat(format, request, end_of(request), prompt, reasoning, error)
                                  : make_completion(model, request, prompt, error);
    if (status != HEARTH_OK)
        chat_prompt_free(prompt);
    return status;
}

/* ---- The next turn ---- */

static json_t *message_of_result(const json_t *result) {
    json_t *calls = json_array(), *call;
    size_t index;
    json_array_foreach (json_object_get(result, "tool_calls"), index, call)
        json_array_append_new(calls, json_pack("{s:O?, s:O}", "id", json_object_get(call, "id"), "function", call));
    return json_pack("{s:s, s:O?, s:O?, s:o}", "role", "assistant", "content", json_object_get(result, "text"),
                     "reasoning_content", json_object_get(result, "reasoning"), "tool_calls", calls);
}

/* The request with the answer, and then an empty message from whoever speaks next. */
static json_t *next_request(const json_t *request, const json_t *result) {
    json_t *messages = json_copy(json_object_get(request, "messages"));
    if (result)
        json_array_append_new(messages, message_of_result(result));
    const json_t *call = json_array_get(json_object_get(result, "tool_calls"), 0);
    json_array_append_new(messages, json_pack("{s:s, s:s, s:O?}", "role", call ? "tool" : "user", "content", "",
                                              "tool_call_id", json_object_get(call, "id")));
    json_t *next = json_copy((json_t *)request);
    json_object_set_new(next, "messages", messages);
    return next;
}

hearth_status chat_prompt_next(hearth_model *model, const json_t *request, const json_t *result, chat_prompt *prompt,
                               hearth_error *error) {
    *prompt = (chat_prompt){0};
    const chat_format *format;
    TRY(prompt_prepare(model, request, &format, error));
    if (!format)
        return HEARTH_OK;
    json_t *next = next_request(request, result);
    reasoning_state reasoning;
    hearth_status status = request_check(next, error);
    if (status == HEARTH_OK)
        status = make_chat(format, next, END_AFTER_TEXT, prompt, &reasoning, error);
    json_decref(next);
    if (status != HEARTH_OK) {
        chat_prompt_free(prompt);
        return status;
    }
    prompt->parts.count = 0;
    /* The last token may yet merge with the text that follows it. */
    hearth_tokens *tokens = &prompt->tokens;
    if (tokens->count && !(model_token_flags(format->model, tokens->items[tokens->count - 1]) & HEARTH_TOKEN_CONTROL))
        tokens->count--;
    for (size_t i = 0; i < prompt->marks.count; i++)
        prompt->marks.items[i].end = MIN(prompt->marks.items[i].end, tokens->count);
    return HEARTH_OK;
}

/* ---- For other layers ---- */

hearth_status chat_prompt_make(hearth_model *model, const json_t *request, chat_prompt *prompt, hearth_error *error) {
    *prompt = (chat_prompt){0};
    const chat_format *format;
    reasoning_state reasoning;
    TRY(prompt_prepare(model, request, &format, error));
    return prompt_make(model, format, request, prompt, &reasoning, error);
}

hearth_prompt chat_prompt_view(const chat_prompt *prompt, const json_t *request) {
    hearth_prompt view = HEARTH_PROMPT_INIT;
    view.tokens = prompt->tokens.items;
    view.token_count = prompt->tokens.count;
    view.marks = prompt->marks.items;
    view.mark_count = prompt->marks.count;
    view.owner = json_text_at(request, "owner", NULL);
    view.no_cache = json_flag_at(request, "no_cache", false);
    return view;
}

void chat_prompt_free(chat_prompt *prompt) {
    buffer_free(&prompt->text);
    hearth_tokens_free(&prompt->tokens);
    free(prompt->marks.items);
    free(prompt->parts.items);
    *prompt = (chat_prompt){0};
}

hearth_status hearth_tokenize_chat(hearth_model *model, const hearth_message *messages, size_t count,
                                   hearth_tokens *tokens, hearth_error *error) {
    json_t *list = json_array(), *request = json_pack("{s:o}", "messages", list);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_pack("{s:o, s:o}", "role", json_from_text(messages[i].role), "content",
                                              json_from_text(messages[i].content)));
    chat_prompt prompt;
    hearth_status status = chat_prompt_make(model, request, &prompt, error);
    if (status == HEARTH_OK)
        tokens_append(tokens, prompt.tokens.items, prompt.tokens.count);
    chat_prompt_free(&prompt);
    json_decref(request);
    return status;
}
