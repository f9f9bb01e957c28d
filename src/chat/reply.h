/* The one request type: messages or raw text in, streamed text and tool calls out. docs/chat.md is the guide.
 *
 * A request is a JSON object. Other keys are ignored, and null is the same as absent.
 *   messages         [{role, content, reasoning_content?, tool_calls?, tool_call_id?, name?}], in OpenAI's shape.
 *                    Roles: system, developer, user, assistant, tool. Content is null, a string, or a list of
 *                    {"type"?: "text", text, meaning?}, joined with nothing in between. A meaning is log, diff, turn,
 *                    pinned or instructions; a message may carry one too. The default is instructions for system
 *                    messages and tools, else turn. A call's function.arguments is JSON text or an object.
 *   continue         true goes on with a last assistant message instead of opening a new turn
 *   prompt, suffix   instead of messages: text to go on with, or to fill in between. `prompt` may be token numbers.
 *   raw              true makes control tokens of their spellings in `prompt`: for a client with its own template
 *   tools            [{"type": "function", "function": {name, description?, parameters?}}]; their order is of no
 * account tool_choice      "auto", "none", "required" or {"function": {name}};  parallel_tool_calls  default true
 *   response_format  {"type": "text" | "json_object"}, {"type": "json_schema", "json_schema": {schema}}, or
 *                    {"type": "grammar", grammar} in llguidance's dialect of Lark
 *   thinking         true or false, for a model that can reason or not; others ignore it
 *   temperature      default 0, greedy; also top_p, top_k, min_p, repeat_penalty, repeat_window, presence_penalty,
 *                    frequency_penalty, seed (default: a new one each time) and logit_bias {"TOKEN NUMBER": bias}
 *   stop             a string or a list;  max_tokens  at least 1;  logprobs  true;  top_logprobs  up to 20
 *   ignore_end, no_speculation, prediction, draft_source, owner, no_cache    as in hearth.h
 *
 * Events, each with its "type":
 *   start      {prompt_tokens}: the request is accepted, and nothing was evaluated yet. Refusals come before it.
 *   progress   {cached, evaluated, total}: before each chunk of the prompt; and with {generated} instead, now and
 *              then, while output is held back
 *   text       {text, logprobs?};  reasoning  {text}: whole characters
 *   tool_call  {index, id, name, arguments}: one whole call, with its arguments as JSON text. A call that the
 *              output ends inside is never sent.
 *
 * The result:
 *   text, reasoning   the events' texts, joined
 *   tool_calls        [{id, name, arguments}], maybe empty
 *   finish            "stop", "tool_calls" or "length"; with "stop": the stop string, if one ended it, and
 *                     "context_full": true, if that is why
 *   logprobs          if asked for: [{token, bytes, logprob, top_logprobs: [{token, bytes, logprob}]}]
 *   ttft_ms, total_ms, usage (session_usage_json, and reasoning_tokens) */
#pragma once

#include "base/json.h"
#include "session/model.h"

/* The event is borrowed. Returning false cancels: the call then gives HEARTH_CANCELLED. */
typedef bool (*reply_emit_fn)(const json_t *event, void *context);

/* `emit` may be NULL. It takes over the session's watch, and leaves hearth_session_store to the caller. */
hearth_status reply_run(hearth_session *session, const json_t *request, reply_emit_fn emit, void *context,
                        json_t **result, hearth_error *error);

/* Where one part of one message lies among the tokens. A string content is part 0. A part that is empty, or that
 * the template leaves out, has an empty range. */
typedef struct prompt_part {
    size_t message, part;
    size_t token_start, token_end;
    hearth_meaning meaning;
} prompt_part;

typedef struct chat_prompt {
    buffer text;
    hearth_tokens tokens;
    LIST(hearth_mark) marks;
    LIST(prompt_part) parts; /* every part, in the request's order */
} chat_prompt;

/* Makes the prompt that reply_run would. It may be longer than the context, so that callers can count and trim;
 * one that is far longer gives HEARTH_CONTEXT_EXCEEDED. After a failure there is nothing to free. */
hearth_status chat_prompt_make(hearth_model *model, const json_t *request, chat_prompt *prompt, hearth_error *error);
/* For idle replay: what the next turn's prompt will start with, once the client has added `result` to its history.
 * With `result` NULL, what any prompt that adds a user message to the request's will start with. It has no parts,
 * and no tokens for a request without messages. */
hearth_status chat_prompt_next(hearth_model *model, const json_t *request, const json_t *result, chat_prompt *prompt,
                               hearth_error *error);
/* For hearth_session_prompt and session_prefill. It points into both arguments. */
hearth_prompt chat_prompt_view(const chat_prompt *prompt, const json_t *request);
void chat_prompt_free(chat_prompt *prompt);
