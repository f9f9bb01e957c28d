#include "chat/conversation.h"

#include "base/hash.h"
#include "base/text.h"
#include "chat/request.h"

#include <ctype.h>

#define SHORT_ID_SIZE 9
#define BILLING_LINE "x-anthropic-billing-header"
/* Stands for a turn that a template insists on and nobody took. */
#define SILENCE "..."

static const char tools_heading[] = "You can call these functions:\n";
static const char tools_usage[] =
    "\nTo call one, write exactly:\n<tool_call>\n"
    "{\"name\": \"FUNCTION\", \"arguments\": {\"PARAMETER\": VALUE}}\n</tool_call>\n"
    "Its result then arrives in <tool_response> tags. If no function is needed, just answer.";

static turn *last_turn(conversation *talk) {
    return talk->turns.count ? &talk->turns.items[talk->turns.count - 1] : NULL;
}

static bool has_role(const turn *one, const char *role) { return one && text_equals(one->role, role); }
static bool has_calls(const turn *one) { return json_object_get(one->fields, "tool_calls") != NULL; }

static turn *add_turn(conversation *talk, const char *role) {
    LIST_PUSH(&talk->turns, (turn){.role = role, .fields = json_object()});
    return last_turn(talk);
}

static void start_paragraph(turn *one) {
    if (one->text.size)
        buffer_puts(&one->text, "\n\n");
}

/* The turn that a message's text goes into: a new one, or with `joins` the last if it has the same role. */
static turn *turn_for(conversation *talk, const char *role, bool joins) {
    turn *last = last_turn(talk);
    bool strict = talk->format->must_alternate;
    if ((joins || strict) && has_role(last, role) && !has_calls(last) && !text_equals(role, "tool")) {
        start_paragraph(last);
        return last;
    }
    if (strict && text_equals(role, "user") && last && (has_role(last, "tool") || has_calls(last)))
        buffer_puts(&add_turn(talk, "assistant")->text, SILENCE);
    else if (strict && text_equals(role, "assistant") && (!last || has_role(last, "system")))
        buffer_puts(&add_turn(talk, "user")->text, SILENCE);
    return add_turn(talk, role);
}

static void append_dump(const conversation *talk, buffer *out, const json_t *value) {
    buffer text = {0};
    json_append_to(&text, value, JSON_ENCODE_ANY);
    shield_append(&talk->format->guard, out, buffer_text(&text), text.size);
    buffer_free(&text);
}

static void set_text(json_t *object, const char *key, buffer *text) {
    json_object_set_new(object, key, json_stringn_nocheck(buffer_text(text), text->size));
    buffer_free(text);
}

static void set_shielded(const conversation *talk, turn *one, const char *key, const char *text, size_t size) {
    buffer out = {0};
    shield_append(&talk->format->guard, &out, text, size);
    set_text(one->fields, key, &out);
}

/* ---- Tools ---- */

/* The same keys in the same order, however the client wrote them. */
static json_t *plain_function(const json_t *function) {
    json_t *parameters = json_incref(request_get(function, "parameters"));
    json_t *description = json_object_get(function, "description");
    return json_pack("{s:s, s:o, s:o}", "name", json_text_at(function, "name", ""), "description",
                     json_is_string(description) ? json_incref(description) : json_string(""), "parameters",
                     parameters ? parameters : json_pack("{s:s, s:{}}", "type", "object", "properties"));
}

static const char *first_system_role(const conversation *talk) {
    return talk->format->takes_first_system ? "system" : "user";
}

static void add_tools(conversation *talk) {
    json_t *functions = request_functions(talk->request), *function;
    size_t index;
    json_array_foreach (functions, index, function)
        json_array_set_new(functions, index, plain_function(function));
    const call_protocol *protocol = talk->format->protocol;
    if (json_array_size(functions) && protocol == &protocol_phi) {
        buffer list = {0};
        append_dump(talk, &list, functions);
        set_text((talk->turns.count ? last_turn(talk) : add_turn(talk, "system"))->fields, "tools", &list);
    } else if (json_array_size(functions) && protocol == &protocol_generic) {
        buffer *text = &turn_for(talk, first_system_role(talk), true)->text;
        buffer_puts(text, tools_heading);
        json_array_foreach (functions, index, function) {
            append_dump(talk, text, function);
            buffer_putc(text, '\n');
        }
        buffer_puts(text, tools_usage);
    } else if (json_array_size(functions)) {
        talk->tools = json_array();
        json_array_foreach (functions, index, function)
            json_array_append_new(talk->tools, json_pack("{s:s, s:o}", "type", "function", "function",
                                                         shield_json(&talk->format->guard, function)));
    }
    json_decref(functions);
}

static json_t *call_id(const conversation *talk, const json_t *given) {
    const char *id = json_is_string(given) ? json_string_value(given) : "";
    if (talk->format->protocol->short_ids)
        return json_stringn(digest_text(digest_of(id, strlen(id))).text, SHORT_ID_SIZE);
    return *id ? shield_json(&talk->format->guard, given) : json_string("");
}

static json_t *call_function(const json_t *call) {
    return json_pack("{s:O, s:o}", "name", json_object_get(json_object_get(call, "function"), "name"), "arguments",
                     call_arguments(call));
}

static void write_calls(const conversation *talk, turn *one, const json_t *calls) {
    const call_protocol *protocol = talk->format->protocol;
    if (one->text.size)
        buffer_putc(&one->text, '\n');
    for (size_t i = 0; i < json_array_size(calls); i++) {
        buffer_puts(&one->text, i ? protocol->between : protocol->before);
        json_t *function = call_function(json_array_get(calls, i));
        append_dump(talk, &one->text, function);
        json_decref(function);
    }
    buffer_puts(&one->text, protocol->after);
}

static void attach_calls(conversation *talk, turn *one, const json_t *calls) {
    for (size_t i = 0; i < json_array_size(calls); i++) {
        if (i > 0 && talk->format->protocol->one_call)
            one = add_turn(talk, "assistant");
        if (!has_calls(one))
            json_object_set_new(one->fields, "tool_calls", json_array());
        const json_t *call = json_array_get(calls, i);
        json_t *function = call_function(call);
        json_array_append_new(json_object_get(one->fields, "tool_calls"),
                              json_pack("{s:o, s:s, s:o}", "id", call_id(talk, json_object_get(call, "id")), "type",
                                        "function", "function", shield_json(&talk->format->guard, function)));
        json_decref(function);
    }
}

/* ---- Messages ---- */

/* Anthropic's clients open the system prompt with a line that changes with each request. */
static size_t billing_line_size(const char *text) {
    if (!text_starts_with(text, BILLING_LINE))
        return 0;
    size_t size = strcspn(text, "\n");
    return size + strspn(text + size, "\r\n");
}

/* Some clients send reasoning back inside the content. The template decides whether it stays. */
static size_t take_inline_reasoning(const conversation *talk, turn *one, const char *text) {
    reasoning_tags tags = talk->format->reasoning;
    const char *close = tags.open && text_starts_with(text, tags.open) ? strstr(text, tags.close) : NULL;
    if (!close)
        return 0;
    const char *start = text + strlen(tags.open), *rest = close + strlen(tags.close);
    set_shielded(talk, one, "reasoning_content", start, (size_t)(close - start));
    return (size_t)(rest - text) + strspn(rest, "\n");
}

static void add_parts(const conversation *talk, turn *one, const json_t *message, size_t index, chat_prompt *prompt) {
    for (size_t i = 0; i < message_part_count(message); i++) {
        const json_t *part = message_part_text(message, i);
        const char *text = json_string_value(part);
        size_t skipped = 0, number = 2 * prompt->parts.count;
        if (i == 0 && message_is_system(message))
            skipped = billing_line_size(text);
        else if (i == 0 && has_role(one, "assistant"))
            skipped = take_inline_reasoning(talk, one, text);
        LIST_PUSH(&prompt->parts,
                  (prompt_part){.message = index, .part = i, .meaning = message_part_meaning(message, i)});
        LIST_PUSH(&one->places, (text_place){one->text.size, number});
        shield_append(&talk->format->guard, &one->text, text + skipped, json_string_length(part) - skipped);
        LIST_PUSH(&one->places, (text_place){one->text.size, number + 1});
    }
}

static void add_assistant(conversation *talk, const json_t *message, size_t index, chat_prompt *prompt) {
    turn *one = turn_for(talk, "assistant", false);
    add_parts(talk, one, message, index, prompt);
    const json_t *reasoning = json_object_get(message, "reasoning_content");
    if (json_string_length(reasoning))
        set_shielded(talk, one, "reasoning_content", json_string_value(reasoning), json_string_length(reasoning));
    const json_t *calls = json_object_get(message, "tool_calls");
    if (json_array_size(calls) && talk->format->protocol->result_role)
        write_calls(talk, one, calls);
    else
        attach_calls(talk, one, calls);
}

static void add_result(conversation *talk, const json_t *message, size_t index, chat_prompt *prompt) {
    const call_protocol *protocol = talk->format->protocol;
    if (protocol->result_role) {
        turn *one = turn_for(talk, protocol->result_role, true);
        buffer_puts(&one->text, protocol->result_before);
        add_parts(talk, one, message, index, prompt);
        if (talk->end == END_OPEN_TURN || index + 1 < json_array_size(json_object_get(talk->request, "messages")))
            buffer_puts(&one->text, protocol->result_after);
        return;
    }
    turn *one = add_turn(talk, "tool");
    add_parts(talk, one, message, index, prompt);
    json_object_set_new(one->fields, "tool_call_id", call_id(talk, json_object_get(message, "tool_call_id")));
    const json_t *name = json_object_get(message, "name");
    if (json_is_string(name))
        json_object_set_new(one->fields, "name", shield_json(&talk->format->guard, name));
}

conversation conversation_make(const chat_format *format, const json_t *request, conversation_end end,
                               chat_prompt *prompt) {
    conversation talk = {.format = format, .request = request, .end = end};
    const json_t *messages = json_object_get(request, "messages"), *message;
    size_t index = 0;
    for (; message_is_system(message = json_array_get(messages, index)); index++)
        add_parts(&talk, turn_for(&talk, first_system_role(&talk), true), message, index, prompt);
    add_tools(&talk);
    /* System text that had to be said by the user shares a turn with what the user says next. */
    bool joins = !format->takes_first_system;
    for (; (message = json_array_get(messages, index)); index++) {
        const char *role = json_text_at(message, "role", "");
        bool is_system = message_is_system(message);
        if (text_equals(role, "assistant"))
            add_assistant(&talk, message, index, prompt);
        else if (text_equals(role, "tool"))
            add_result(&talk, message, index, prompt);
        else
            add_parts(&talk, turn_for(&talk, is_system && format->takes_later_system ? "system" : "user", joins),
                      message, index, prompt);
        joins = is_system && !format->takes_later_system;
    }
    if (end == END_AFTER_TEXT)
        shield_put_cut(&last_turn(&talk)->text);
    return talk;
}

/* No place goes into the white space at either end, so that trimming works as it does without them. */
static json_t *text_with_places(const turn *one) {
    const char *text = buffer_text(&one->text);
    size_t first = 0, last = one->text.size, copied = 0;
    while (last > 0 && isspace((unsigned char)text[last - 1]))
        last--;
    while (first < last && isspace((unsigned char)text[first]))
        first++;
    buffer out = {0};
    for (size_t i = 0; first < last && i < one->places.count; i++) {
        size_t offset = MIN(MAX(one->places.items[i].offset, first), last);
        buffer_append(&out, text + copied, offset - copied);
        shield_put_place(&out, one->places.items[i].number);
        copied = offset;
    }
    buffer_append(&out, text + copied, one->text.size - copied);
    json_t *content = json_stringn_nocheck(buffer_text(&out), out.size);
    buffer_free(&out);
    return content;
}

json_t *conversation_variables(const conversation *talk, bool with_places) {
    json_t *messages = json_array();
    for (size_t i = 0; i < talk->turns.count; i++) {
        const turn *one = &talk->turns.items[i];
        json_t *content =
            with_places ? text_with_places(one) : json_stringn_nocheck(buffer_text(&one->text), one->text.size);
        json_t *message = json_pack("{s:s, s:o}", "role", one->role, "content", content);
        json_object_update(message, one->fields);
        json_array_append_new(messages, message);
    }
    json_t *variables =
        chat_format_variables(talk->format, messages, json_incref(talk->tools), talk->end == END_OPEN_TURN);
    json_t *thinking = json_object_get(talk->request, "thinking");
    if (json_is_boolean(thinking))
        json_object_set(variables, "enable_thinking", thinking);
    return variables;
}

void conversation_free(conversation *talk) {
    for (size_t i = 0; i < talk->turns.count; i++) {
        buffer_free(&talk->turns.items[i].text);
        free(talk->turns.items[i].places.items);
        json_decref(talk->turns.items[i].fields);
    }
    free(talk->turns.items);
    json_decref(talk->tools);
}
