/* Saved conversations. They are the user's data: each change is one flushed transaction, apart from the cache.
 *
 * A conversation is {id, root, target, owner, parent, created_ms, updated_ms, title, turn_count}. Ids are never reused.
 * A turn is {number, question, answer, complete}, numbered from 1. Its question is saved before a model sees it, so
 * `answer` may be null. Whoever changes a conversation's turns holds its lock. */
#pragma once

#include "base/database.h"
#include "base/json.h"

#include <uv.h>

/* Close it with database_close. */
hearth_status conversations_open(sqlite3 **store, hearth_error *error);
/* The latest first; of every workspace if `root` is NULL. */
hearth_status conversations_list(sqlite3 *store, const char *root, json_t **list, hearth_error *error);

hearth_status conversation_create(sqlite3 *store, const char *root, const json_t *target, int64_t *id,
                                  hearth_error *error);
hearth_status conversation_get(sqlite3 *store, int64_t id, json_t **conversation, hearth_error *error);
/* HEARTH_BUSY while another process holds it. Release it with file_close. */
hearth_status conversation_try_lock(int64_t id, uv_file *lock, hearth_error *error);

hearth_status conversation_turns(sqlite3 *store, int64_t id, json_t **turns, hearth_error *error);
/* The answered turns, as the "turns" of workspace/ask.h. */
hearth_status conversation_history(sqlite3 *store, int64_t id, json_t **history, hearth_error *error);
/* Saves a question as the next turn. If the last turn is the same question without a whole answer, it is reused. */
hearth_status conversation_add_question(sqlite3 *store, int64_t id, const char *question, hearth_error *error);
/* Answers the last turn. `turn` is that of workspace/ask.h. */
hearth_status conversation_add_answer(sqlite3 *store, int64_t id, const json_t *turn, bool complete,
                                      hearth_error *error);

/* Copies the first `kept` turns into a new conversation. */
hearth_status conversation_branch(sqlite3 *store, int64_t id, int64_t kept, int64_t *branch, hearth_error *error);
/* These two leave none of the removed text in the store's files. */
hearth_status conversation_rewind(sqlite3 *store, int64_t id, int64_t kept, hearth_error *error);
hearth_status conversation_remove(sqlite3 *store, int64_t id, hearth_error *error);
