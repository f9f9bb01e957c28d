"""What users of other local servers have run into, through every dialect that it can happen in."""

import http.client
import json
import os
import signal
import socket

import pytest
from support.faults import EngineFaults
from support.node import wait_until
from support.scripted import cue, scripted_model
from support.server import Server, events_of, user

CONTEXT = 32768
CHAT, COMPLETIONS, RESPONSES = "/v1/chat/completions", "/v1/completions", "/v1/responses"
MESSAGES, OLLAMA_CHAT, GENERATE = "/v1/messages?beta=true", "/api/chat", "/api/generate"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}}
RULES = "Follow every one of these rules. " * 100

# For each path: the text of a streamed event, and whether an event ends the stream.
STREAMS = {
    CHAT: (lambda e: e["choices"][0]["delta"].get("content"), lambda e: e["choices"][0]["finish_reason"]),
    COMPLETIONS: (lambda e: e["choices"][0]["text"], lambda e: e["choices"][0]["finish_reason"]),
    RESPONSES: (lambda e: e.get("delta"), lambda e: e["type"] in ("response.completed", "response.incomplete")),
    MESSAGES: (lambda e: e.get("delta", {}).get("text"), lambda e: e["type"] == "message_stop"),
    OLLAMA_CHAT: (lambda e: e["message"]["content"], lambda e: e["done"]),
    GENERATE: (lambda e: e["response"], lambda e: e["done"]),
}
KEEP_ALIVES = {
    CHAT: b": keep-alive",
    RESPONSES: b"response.in_progress",
    MESSAGES: b"ping",
    OLLAMA_CHAT: b'"content":""',
}


def tool(name="weather", parameters=CITY):
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def request_for(path, text, limit=64, tools=False):
    body = {"stream": True, "max_tokens": limit, "max_output_tokens": limit, "options": {"num_predict": limit}}
    if tools:
        flat = {
            RESPONSES: {"type": "function", **tool()["function"]},
            MESSAGES: {"name": "weather", "input_schema": CITY},
        }
        body["tools"] = [flat.get(path, tool())]
    key = {COMPLETIONS: "prompt", GENERATE: "prompt", RESPONSES: "input"}.get(path)
    return body | ({key: text} if key else {"messages": [user(text)]})


def cached(answer):
    return answer["usage"]["prompt_tokens_details"]["cached_tokens"]


def nearly_all_of(answer):
    """Of its prompt: the rest may be a partial chunk, or the opening of the reply."""
    return answer["usage"]["prompt_tokens"] - 80


def outcomes(server, name):
    return server.metrics().get(f'hearth_requests_total{{outcome="{name}"}}', 0)


def start_endless(server, path=CHAT, **fields):
    """Returns the connection and the response, once text comes."""
    connection = server.send(path, request_for(path, cue("endless"), CONTEXT) | fields)
    response = connection.getresponse()
    next(line for line in response if b"on and" in line)
    return connection, response


def wait_until_idle(server):
    def is_idle(model):
        return model["state"] == "idle" and not model["replay_pending"]

    wait_until(lambda: all(map(is_idle, server.hearth.json("node", "status")["models"])))


@pytest.fixture(scope="module")
def faults(shared_hearth):
    return EngineFaults(shared_hearth)


@pytest.fixture(scope="module")
def server(shared_hearth, faults):
    with Server(shared_hearth, "--model", scripted_model(), "--ctx", CONTEXT) as running:
        yield running


@pytest.mark.parametrize("shape", ["block", "line", "chat"])
def test_the_billing_line_is_dropped(server, shape):
    def prompt_and_cached(*lines):
        if shape == "chat":
            answer = server.chat([{"role": "system", "content": "\r\n".join(lines)}, user("Hi")])
            return answer["usage"]["prompt_tokens"], cached(answer)
        system = [{"type": "text", "text": line} for line in lines] if shape == "block" else "\n".join(lines)
        usage = server.succeed(MESSAGES, {"system": system, "messages": [user("Hi")], "max_tokens": 1}).json["usage"]
        return usage["input_tokens"] + usage["cache_read_input_tokens"], usage["cache_read_input_tokens"]

    prompt_and_cached("x-anthropic-billing-header: cc_version=2.1; cch=1a2b3;", shape + RULES)
    again = prompt_and_cached("x-anthropic-billing-header: cc_version=2.1; cch=9f8e7d6c;", shape + RULES)
    assert again == prompt_and_cached(shape + RULES) and again[1] > 0.9 * again[0]


def prompt_tokens(server, *messages, **fields):
    return server.chat(list(messages), max_tokens=1, **fields)["usage"]["prompt_tokens"]


def test_text_parts_do_not_run_together(server):
    parts = [{"type": "text", "text": text} for text in ("work", "space")]
    counted = server.succeed("/v1/messages/count_tokens", {"messages": [user(parts)]}).json["input_tokens"]
    assert prompt_tokens(server, user(parts)) == prompt_tokens(server, user("work\nspace")) == counted
    assert counted != prompt_tokens(server, user("workspace"))


def test_a_text_that_was_cut_inside_an_emoji_does_not_end_the_conversation(server):
    def history(text):
        call = {"id": "c", "function": {"name": "weather", "arguments": json.dumps({"city": text})}}
        return user(text), {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": text}

    assert prompt_tokens(server, *history("cut \ud83d")) == prompt_tokens(server, *history("cut \ufffd"))


def test_a_schema_may_have_an_unsigned_64_bit_bound(server):
    properties = {**CITY["properties"], "since": {"type": "integer", "minimum": 0, "maximum": 2**64 - 1}}
    answer = server.chat([user(cue("call"))], tools=[tool(parameters={**CITY, "properties": properties})])
    (call,) = answer["choices"][0]["message"]["tool_calls"]
    assert json.loads(call["function"]["arguments"]) == {"city": "Oslo"}


def test_a_later_system_message_leaves_earlier_turns_cached(server):
    messages = [{"role": "system", "content": "Later. " + RULES}, user(RULES)]
    first = server.chat(messages)
    messages += [first["choices"][0]["message"], {"role": "system", "content": cue("noted")}, user("Go on")]
    second = server.chat(messages)
    assert second["choices"][0]["message"]["content"] == "The note was read."
    assert cached(second) >= nearly_all_of(first)


def test_tools_in_another_order_hit_and_another_schema_misses(server):
    first = server.chat([user(RULES)], tools=[tool("a"), tool("b")])
    assert cached(server.chat([user(RULES)], tools=[tool("b"), tool("a")])) >= nearly_all_of(first)
    assert (
        cached(server.chat([user(RULES)], tools=[tool("a", {"type": "object"}), tool("b")])) < nearly_all_of(first) / 2
    )


@pytest.mark.parametrize("path", STREAMS)
def test_an_over_long_prompt_is_a_400_even_when_streaming(server, path):
    first = server.chat([user("Intact. " + RULES)])
    reply = server.request(path, request_for(path, " word" * CONTEXT + " more"))
    error = reply.json if path.startswith("/api") else reply.json["error"]
    assert (reply.status, error["code"], error["available"]) == (400, "context_length_exceeded", CONTEXT)
    words = error.get("message") or error["error"]
    assert error["needed"] > CONTEXT and str(error["needed"]) in words and str(CONTEXT) in words
    assert cached(server.chat([user("Intact. " + RULES)])) >= nearly_all_of(first)


def test_a_call_without_its_opening_tag_is_a_call(server):
    (call,) = server.chat([user(cue("untagged"))], tools=[tool()])["choices"][0]["message"]["tool_calls"]
    assert json.loads(call["function"]["arguments"]) == {"city": "Rome"}


def test_an_undeclared_name_never_becomes_a_call(server):
    choice = server.chat([user(cue("undeclared"))], tools=[tool()])["choices"][0]
    assert "launch" in choice["message"]["content"] and "tool_calls" not in choice["message"]


def test_streamed_calls_are_indexed(server):
    reply = server.succeed(CHAT, request_for(CHAT, cue("call"), tools=True))
    choices = [event["choices"][0] for event in reply.events]
    (call,) = [call for choice in choices for call in choice["delta"].get("tool_calls", [])]
    assert (call["index"], call["type"], call["function"]["name"]) == (0, "function", "weather") and call["id"]
    assert choices[-1]["finish_reason"] == "tool_calls" and reply.body.endswith(b"data: [DONE]\n\n")


@pytest.mark.parametrize("path", [CHAT, RESPONSES, MESSAGES, OLLAMA_CHAT])
def test_output_that_ends_inside_a_call_has_an_end_and_no_call(server, path):
    reply = server.succeed(path, request_for(path, cue("call"), limit=3, tools=True))
    assert STREAMS[path][1](reply.events[-1])
    assert b"Checking." in reply.body and b"Os" not in reply.body
    assert not any(word in reply.body for word in (b'tool_calls":[', b"tool_use", b"function_call"))


@pytest.mark.parametrize("path", STREAMS)
def test_characters_that_span_tokens_arrive_whole(server, path):
    text_of, is_last = STREAMS[path]
    events = server.succeed(path, request_for(path, cue("emoji"))).events
    assert "".join(text_of(event) or "" for event in events) == "smile 😀 漢 done" and is_last(events[-1])
    assert "smile 😀 漢 done" in server.succeed(path, request_for(path, cue("emoji")) | {"stream": False}).body.decode()


def test_leaving_while_queued_or_in_decode_stops_only_that_request(server, faults):
    before = outcomes(server, "cancelled")
    running, _ = start_endless(server)
    faults.arm("eval", "hold")
    faults.wait_until_held()
    leaving, staying = (server.send(CHAT, {"messages": [user("Hi")]}) for _ in range(2))
    wait_until(lambda: server.hearth.json("node", "status")["queued_requests"] == 2)
    leaving.close()
    wait_until(lambda: outcomes(server, "cancelled") == before + 1)
    assert faults.is_held()
    running.close()
    assert json.load(staying.getresponse())["choices"][0]["message"]["content"] == "Hello, plain world."
    assert outcomes(server, "cancelled") == before + 2


@pytest.mark.parametrize("path", KEEP_ALIVES)
def test_a_prefill_shows_life_can_be_left_and_resumes(server, faults, path):
    request = request_for(path, path + " word" * 3000)
    wait_until_idle(server)
    faults.arm("eval", "hold", after=2)
    connection = server.send(path, request)
    response = connection.getresponse()
    assert response.status == 200 and any(KEEP_ALIVES[path] in line for line in response)
    faults.wait_until_held()
    connection.close()
    wait_until(lambda: not faults.is_held())
    before = server.metrics()["hearth_cached_tokens_total"]
    assert b"Hello, " in server.succeed(path, request).body
    assert server.metrics()["hearth_cached_tokens_total"] - before >= 64


def test_keep_alives_go_on_while_the_engine_is_silent(server, faults):
    connection, response = start_endless(server)
    faults.arm("eval", "hold")
    assert any(KEEP_ALIVES[CHAT] in line for line in response)
    connection.close()


def stall(server, tokens):
    """The unread response to a request for much output, on a socket whose buffers hold little of it."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.sock = socket.socket()
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8192)
    connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
    connection.sock.connect(("127.0.0.1", server.port))
    request = request_for(CHAT, cue("endless"), tokens) | {"logprobs": True, "top_logprobs": 20}
    connection.request("POST", CHAT, json.dumps(request), {"Connection": "close"})
    return connection.getresponse()


def test_a_reader_that_stalls_holds_nobody_up(server):
    with stall(server, 300) as response:
        assert server.chat([user("Hi")])["choices"][0]["finish_reason"] == "stop"
        assert server.metrics()["hearth_requests_active"] >= 1
        assert list(events_of(response))[-1]["choices"][0]["finish_reason"] == "length"


@pytest.mark.long
def test_too_much_unread_output_cancels_the_request(server):
    with stall(server, CONTEXT) as response:
        assert server.chat([user("Hi")])["choices"][0]["finish_reason"] == "stop"
        assert "unread" in list(events_of(response))[-1]["error"]["message"]


@pytest.mark.parametrize("path", [CHAT, RESPONSES, MESSAGES, OLLAMA_CHAT])
def test_a_crash_ends_the_stream_with_the_dialects_error(server, path):
    connection, response = start_endless(server, path)
    os.kill(server.hearth.json("node", "status")["models"][0]["pid"], signal.SIGKILL)
    last = list(events_of(response))[-1]
    error = last if path == OLLAMA_CHAT else last.get("response", last)["error"]
    assert error["code"] == "engine_failed"
    assert last.get("type") == {RESPONSES: "response.failed", MESSAGES: "error"}.get(path)
    connection.close()


def test_metrics_count_what_happened(server):
    before = server.metrics()
    usage = server.chat([user("Count. " + RULES)])["usage"]
    after = server.metrics()
    grown = {name: value - before.get(name, 0) for name, value in after.items()}
    assert grown["hearth_prompt_tokens_total"] == usage["prompt_tokens"]
    assert grown["hearth_cached_tokens_total"] == usage["prompt_tokens_details"]["cached_tokens"]
    assert grown["hearth_completion_tokens_total"] == usage["completion_tokens"]
    assert grown[f'hearth_http_responses_total{{route="{CHAT}",status="200"}}'] == 1
    assert grown['hearth_time_to_first_token_seconds_bucket{le="+Inf"}'] == 1
    assert after["hearth_resident_models"] == 1 and after["hearth_resident_bytes"] > 0
