/* Questions about a workspace. These calls keep recent workspaces open with the model; make one at a time for each.
 *
 * A request is a JSON object:
 *   root       from workspace_find_root
 *   question   required, except to explain or warm
 *   mode       "ask" (the default) or "edit"
 *   instructions   in edit mode, the format that the answer must have
 *   log        piped text; without it, a recent failed `hearth run` joins, unless "use_last_run" is false
 *   turns      earlier turns, oldest first: each the "turn" of a result, or just {"question", "answer"}
 *   example    {"question", "answer"}: an exchange that teaches the format; it follows the code, which so stays cached
 *   retry      {"answer", "question"}: an answer to this same request that was refused, and what to tell the model
 *   use_tools  true if the profile is certified for tool calls: the model may then read and search
 *   prompt     to explain: true adds the prompt's text to the manifest
 *   and reply.h's keys for sampling, max_tokens, stop, response_format, owner and no_cache.
 *
 * Events are reply.h's, and {"type": "notice", "text"} for what the user should be told (old turns summarised, a log
 * condensed, a file that the model read), and {"type": "indexing", "done", "total"} as index_progress_fn is told.
 *
 * ask's result is reply.h's, with
 *   turn       to keep whole and pass back in "turns": {"question", "answer"}, and more that keeps the turn cached
 *   sources    the code that was shown: [{"path", "first_line", "last_line"}]
 *   notices    the texts of the notices
 *   planning_ms   Hearth's own work before the engine started; ttft_ms and total_ms include it
 *
 * explain's result, the manifest, has
 *   root, context, prompt_tokens, stable_tokens, reserved_tokens (kept free for the answer), planning_ms, notices
 *   hot_tokens (in the session), stored_tokens (on disk), evaluate_tokens, estimated_ms (null if never measured)
 *   segments   in prompt order: kind (system, instructions, map, pin, turn, summary, diff, log, related, code,
 *              change, format, question), path (or null), class (stable, volatile), token_start, tokens, byte_hash,
 *              token_hash, status (hot, on disk, new), reason; and first_line and last_line for a part of a file
 *   ranked_files   paths, best first
 *   files      [{"path", "included", "reason"}] for the pins, the best ranked files and those that rules keep out
 *   invalidated    [{"path", "effect"}]: what each edit since the baseline costs
 *   prompt     if asked for
 *
 * warm's result is {"prompt_tokens", "baseline_moved", "usage"}. */
#pragma once

#include "chat/reply.h"

hearth_status workspace_ask(hearth_session *session, const json_t *request, reply_emit_fn emit, void *context,
                            json_t **result, hearth_error *error);
/* Evaluates nothing. */
hearth_status workspace_explain(hearth_session *session, const json_t *request, reply_emit_fn emit, void *context,
                                json_t **result, hearth_error *error);
/* For idle time: evaluates and stores the stable prefix of the files as they are now, followed by any "turns", and
 * only then makes it the baseline. hearth_session_cancel stops it and keeps what was done. It is cheap when nothing
 * changed. */
hearth_status workspace_warm(hearth_session *session, const json_t *request, json_t **result, hearth_error *error);
