#include "cli/converse.h"

#include "base/file.h"
#include "base/stream.h"
#include "base/text.h"
#include "cli/answer.h"
#include "cli/input.h"
#include "cli/question.h"
#include "cli/terminal.h"

#include <inttypes.h>
#include <signal.h>

enum { TURNS_RECALLED = 3 };

typedef struct talk {
    const cli_call *call;
    sqlite3 *store;
    int64_t id;          /* 0 until the first message is saved */
    int64_t turns_known; /* to notice those that another terminal adds */
    bool interactive;
} talk;

static hearth_status save_answer(const talk *chat, const json_t *request, const json_t *result, const buffer *received,
                                 hearth_error *error) {
    if (result)
        return conversation_add_answer(chat->store, chat->id, json_object_get(result, "turn"), true, error);
    if (received->size == 0)
        return HEARTH_OK;
    /* The user has read this much, and the next message may refer to it. */
    json_t *turn = unfinished_turn(request, received);
    hearth_status status = conversation_add_answer(chat->store, chat->id, turn, false, error);
    json_decref(turn);
    return status;
}

static void report_turn(const talk *chat, json_t *result) {
    if (chat->call->json) {
        json_object_set_new(result, "conversation", json_integer(chat->id));
        json_object_set_new(result, "turn", json_integer(chat->turns_known));
        terminal_print_json_line(result);
    }
    answer_summarise(result);
}

const cli_option converse_options[] = {{"no-log", 0, CLI_FLAG, NULL, "leave out the last failed run"}, {0}};

static hearth_status answer_question(const talk *chat, const json_t *conversation, const char *question,
                                     hearth_error *error) {
    json_t *history = NULL;
    TRY(conversation_history(chat->store, chat->id, &history, error));
    /* A profile names a model too, so either option replaces all that was saved. */
    const json_t *given = chat->call->target;
    bool replaced = json_object_get(given, "model") || json_object_get(given, "profile");
    json_t *target = replaced ? json_object() : json_deep_copy(json_object_get(conversation, "target"));
    json_object_update(target, chat->call->target);
    json_t *request =
        json_pack("{s:s, s:O, s:O, s:s, s:o, s:o}", "op", "ask", "root", json_object_get(conversation, "root"), "owner",
                  json_object_get(conversation, "owner"), "question", question, "turns", history, "target", target);
    json_object_update(request, chat->call->generation);
    json_object_set_new(request, "use_last_run", json_boolean(!json_flag_at(chat->call->options, "no-log", false)));
    json_t *result = NULL;
    buffer received = {0};
    answer_options options = {.display = chat->call->json ? ANSWER_COUNTED : ANSWER_STREAMED, .received = &received};
    hearth_status status = answer_get(request, options, &result, error);
    hearth_status saved = save_answer(chat, request, result, &received, status == HEARTH_OK ? error : NULL);
    if (status == HEARTH_OK && saved == HEARTH_OK)
        report_turn(chat, result);
    else if (status == HEARTH_OK)
        error_prefix(error, "the answer was not saved");
    buffer_free(&received);
    json_decref(result);
    json_decref(request);
    return status == HEARTH_OK ? saved : status;
}

static hearth_status count_turns(const talk *chat, int64_t *count, hearth_error *error) {
    json_t *conversation = NULL;
    TRY(conversation_get(chat->store, chat->id, &conversation, error));
    *count = json_integer_at(conversation, "turn_count", 0);
    json_decref(conversation);
    return HEARTH_OK;
}

static hearth_status take_locked_turn(talk *chat, const char *question, hearth_error *error) {
    json_t *conversation = NULL;
    TRY(conversation_get(chat->store, chat->id, &conversation, error));
    if (json_integer_at(conversation, "turn_count", 0) != chat->turns_known)
        cli_note("Another terminal has changed this conversation; see hearth session show %" PRId64 ".", chat->id);
    hearth_status status = conversation_add_question(chat->store, chat->id, question, error);
    if (status == HEARTH_OK)
        status = count_turns(chat, &chat->turns_known, error);
    if (status == HEARTH_OK)
        status = answer_question(chat, conversation, question, error);
    json_decref(conversation);
    return status;
}

static hearth_status start_conversation(talk *chat, hearth_error *error) {
    json_t *request = NULL;
    int64_t id = 0;
    hearth_status status = question_request(chat->call, "ask", &request, error);
    if (status == HEARTH_OK)
        status = conversation_create(chat->store, json_text_at(request, "root", ""), chat->call->target, &id, error);
    chat->id = status == HEARTH_OK ? id : 0;
    json_decref(request);
    return status;
}

static hearth_status take_turn(talk *chat, const char *question, hearth_error *error) {
    if (chat->id == 0)
        TRY(start_conversation(chat, error));
    uv_file lock = -1;
    TRY(conversation_lock(chat->id, &lock, error));
    hearth_status status = take_locked_turn(chat, question, error);
    file_close(lock);
    return status;
}

static hearth_status ask_again(talk *chat, hearth_error *error) {
    json_t *turns = NULL;
    TRY(conversation_turns(chat->store, chat->id, &turns, error));
    const char *question = json_text_at(json_array_get(turns, json_array_size(turns) - 1), "question", NULL);
    hearth_status status =
        question ? take_turn(chat, question, error) : FAIL(error, HEARTH_INVALID, "there is no message to retry");
    json_decref(turns);
    return status;
}

static void print_hint(void) {
    terminal_print(STREAM_ERRORS, STYLE_DIM, "Ctrl-C stops an answer, /retry asks again, /exit or Ctrl-D leaves.\n");
}

/* On a terminal a failed turn ends only itself. */
static hearth_status take_message(talk *chat, const char *message, hearth_error *error) {
    if (text_equals(message, "/help")) {
        print_hint();
        return HEARTH_OK;
    }
    hearth_status status = text_equals(message, "/retry") ? ask_again(chat, error) : take_turn(chat, message, error);
    if (!chat->interactive)
        return status;
    if (terminal_signal() == SIGINT)
        terminal_forget_interrupt();
    if (status != HEARTH_OK)
        cli_note("hearth: %s", error->message);
    cli_note("%s", "");
    return HEARTH_OK;
}

static hearth_status take_messages(talk *chat, hearth_error *error) {
    buffer pending = {0};
    hearth_status status = HEARTH_OK;
    for (bool ended = false; !ended && status == HEARTH_OK;) {
        buffer message = {0};
        if (chat->interactive)
            terminal_prompt("%" PRId64 "> ", chat->turns_known + 1);
        status = input_read_message(&pending, &message, &ended, error);
        if (chat->interactive && (ended || status != HEARTH_OK))
            cli_note("%s", "");
        ended |= text_equals(message.data, "/exit") || text_equals(message.data, "/quit");
        if (status == HEARTH_OK && !ended && message.size)
            status = take_message(chat, message.data, error);
        buffer_free(&message);
    }
    buffer_free(&pending);
    return status;
}

static hearth_status recall(const talk *chat, hearth_error *error) {
    json_t *turns = NULL;
    TRY(conversation_turns(chat->store, chat->id, &turns, error));
    size_t count = json_array_size(turns);
    if (chat->interactive && !chat->call->json)
        print_turns(turns, count - MIN(count, TURNS_RECALLED));
    if (count && !json_flag_at(json_array_get(turns, count - 1), "complete", false))
        cli_note("The last message got no whole answer; /retry asks it again.");
    json_decref(turns);
    return HEARTH_OK;
}

hearth_status converse(const cli_call *call, sqlite3 *store, const json_t *conversation, hearth_error *error) {
    talk chat = {.call = call,
                 .store = store,
                 .id = json_integer_at(conversation, "id", 0),
                 .turns_known = json_integer_at(conversation, "turn_count", 0),
                 .interactive = stream_is_terminal(STREAM_INPUT)};
    TRY(recall(&chat, error));
    if (chat.interactive)
        print_hint();
    hearth_status status = take_messages(&chat, error);
    if (chat.id && status != HEARTH_NOT_FOUND)
        cli_note("To go on: hearth session resume %" PRId64, chat.id);
    return status;
}
