/* What `chat` and the `session` commands share. */
#pragma once

#include "cli/command.h"
#include "cli/conversations.h"

/* Finds the conversation with the id that the user typed; for NULL, the latest of the current workspace. */
hearth_status conversation_find(sqlite3 *store, const char *typed_id, json_t **conversation, hearth_error *error);

typedef hearth_status (*conversation_fn)(const cli_call *call, sqlite3 *store, const json_t *conversation,
                                         hearth_error *error);
/* Opens the store, and acts on the conversation that the call's first argument names. */
hearth_status with_conversation(const cli_call *call, conversation_fn act, hearth_error *error);

/* Waits until no other terminal is in the middle of a turn. Release the lock with file_close. */
hearth_status conversation_lock(int64_t id, uv_file *lock, hearth_error *error);
/* The number of turns given with `option`, else `otherwise`; it must not be more than the conversation has. */
hearth_status turns_to_keep(const cli_call *call, const char *option, int64_t otherwise, const json_t *conversation,
                            int64_t *kept, hearth_error *error);
/* Shows the turns from index `first` on. */
void print_turns(const json_t *turns, size_t first);

/* Takes messages from standard input until it ends. With `conversation` NULL, the first message starts a new one. */
hearth_status converse(const cli_call *call, sqlite3 *store, const json_t *conversation, hearth_error *error);

extern const cli_option converse_options[];
