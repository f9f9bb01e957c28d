"""Who may call `hearth serve`, what it refuses, and its limits."""

import http.client
import json
import random
import socket

import pytest
from support.hub import Hub
from support.models import model_path
from support.node import wait_until
from support.scripted import cue, scripted_model
from support.server import Server, events_of, user

CHAT = "/v1/chat/completions"
HELLO = {"messages": [user("Hi")], "max_tokens": 1}
MAX_BODY = 16 << 20
IMAGE = {"type": "image_url", "image_url": {"url": "data:,"}}
SCHEMA = {"type": "object", "properties": {"a": {"enum": [1]}}}
FUNCTION = {"name": "f", "description": "Does.", "parameters": SCHEMA}
CALL = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
TEXT = {"type": "text", "text": "Hi"}
# A request for each path that uses most of its fields.
FULL = {
    CHAT: {
        "messages": [
            {"role": "system", "content": [{**TEXT, "text": "x-anthropic-billing-header: 1"}, TEXT]},
            user("Hi"),
            {"role": "assistant", "content": None, "tool_calls": [CALL]},
            {"role": "tool", "tool_call_id": "c", "content": "1"},
        ],
        **{"tools": [{"type": "function", "function": FUNCTION}], "tool_choice": "auto", "stop": ["x"], "n": 1},
        **{"logprobs": True, "top_logprobs": 1, "logit_bias": {"5": 1}, "temperature": 0.5, "seed": 1},
        **{
            "stream": True,
            "stream_options": {"include_usage": True},
            "chat_template_kwargs": {"enable_thinking": True},
        },
    },
    "/v1/completions": {"model": "scripted", "prompt": ["a"], "suffix": "b", "logprobs": 1, "stream": False},
    "/v1/responses": {
        "input": [
            user([{"type": "input_text", "text": "Hi"}]),
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "So."}]},
            {"type": "function_call", "call_id": "c", "namespace": "n", "name": "f", "arguments": "{}"},
            {"type": "custom_tool_call", "call_id": "d", "name": "g", "input": "x"},
            {"type": "function_call_output", "call_id": "c", "output": "1"},
        ],
        "tools": [
            {"type": "namespace", "name": "n", "tools": [{"type": "function", **FUNCTION}]},
            {"type": "custom", "name": "g", "format": {"type": "grammar", "definition": "start: /x/"}},
        ],
        **{"instructions": "Be brief.", "tool_choice": {"type": "custom", "name": "g"}, "reasoning": {"effort": "low"}},
        **{"include": ["message.output_text.logprobs"], "text": {"format": {"type": "text"}}, "stream": True},
    },
    "/v1/messages": {
        "messages": [
            user([TEXT]),
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "So."},
                    {"type": "tool_use", "id": "c", "name": "f", "input": {}},
                ],
            },
            user([{"type": "tool_result", "tool_use_id": "c", "content": [TEXT]}, TEXT]),
        ],
        **{"system": [TEXT, TEXT], "tools": [{"name": "f", "input_schema": SCHEMA}], "stop_sequences": ["x"]},
        **{"tool_choice": {"type": "tool", "name": "f"}, "thinking": {"type": "enabled"}, "stream": True},
    },
    "/v1/messages/count_tokens": {
        "system": "Be brief.",
        "messages": [user("Hi"), {"role": "assistant", "content": "O"}],
    },
    "/api/chat": {
        "messages": [user("Hi"), {"role": "assistant", "thinking": "So.", "tool_calls": [CALL]}, user("And?")],
        **{"format": SCHEMA, "think": "low", "options": {"top_k": 4, "mirostat": 0, "stop": ["x"]}, "keep_alive": "5m"},
    },
    "/api/generate": {"prompt": "a", "system": "b", "suffix": "", "raw": False, "format": "json", "logprobs": True},
    "/api/show": {"name": "scripted"},
}
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1.5,
    2**63 - 1,
    1e308,
    "",
    "\0",
    "text",
    "<|im_end|>",
    [],
    [[]],
    [None],
    {},
    [{}],
    TEXT,
]


@pytest.fixture(scope="module")
def server(shared_hearth):
    allowed = ("--allow-origin", "https://editor.example", "--allow-host", "a.example,b.example")
    with Server(shared_hearth, "--model", scripted_model(), "--max-tokens", 2, *allowed) as running:
        yield running


def raw_status(server, head):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(head.encode() + b"\r\n\r\n")
        return int(connection.recv(100).split()[1])


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "127.0.0.1:80", "[::1]:5", "b.example"])
def test_own_hosts_are_served(server, host):
    assert server.request("/health", headers={"Host": host}).json["status"] == "ok"


@pytest.mark.parametrize(
    "host", ["", "x.example", "localhost.x.example", "127.0.0.1.x.example", "192.0.2.1", "[::1", ":1"]
)
def test_foreign_and_empty_hosts_are_refused(server, host):
    assert server.request(CHAT, HELLO, {"Host": host}).status == 403


def test_a_missing_host_is_refused(server):
    assert raw_status(server, "GET /health HTTP/1.0") == 403


@pytest.mark.parametrize("origin", ["https://x.example", "null", "", "http://127.0.0.1:1", "https://editor.example.x"])
def test_foreign_origins_are_refused(server, origin):
    reply = server.request(CHAT, HELLO, {"Origin": origin})
    assert reply.status == 403 and "Access-Control-Allow-Origin" not in reply.headers


def test_an_allowed_origin_passes_the_preflight(server):
    headers = {"Origin": "https://editor.example", "Access-Control-Request-Headers": "content-type"}
    preflight = server.request(CHAT, headers=headers, method="OPTIONS")
    assert (preflight.status, preflight.headers["Access-Control-Allow-Headers"]) == (204, "content-type")
    assert server.request(CHAT, HELLO, headers).headers["Access-Control-Allow-Origin"] == "https://editor.example"


def test_a_public_address_needs_a_key(hearth):
    assert "HEARTH_API_KEY" in hearth.fails("serve", "--host", "0.0.0.0", "--port", 0, env={"HEARTH_API_KEY": ""})


def test_the_key_guards_all_but_health(hearth):
    with Server(hearth, env={"HEARTH_API_KEY": "secret"}) as server:
        assert server.request("/health").status == 200
        for headers in {}, {"Authorization": "Bearer secre"}, {"Authorization": "secret"}, {"x-api-key": "secreT"}:
            assert {server.request(path, headers=headers).status for path in ("/v1/models", "/metrics", "/x")} == {401}
        assert server.request("/v1/messages", HELLO).json["error"]["type"] == "authentication_error"
        for headers in {"Authorization": "bearer secret"}, {"x-api-key": "secret"}:
            assert server.request("/v1/models", headers=headers).json["data"] == []


def test_a_failed_start_says_why(hearth, server):
    assert "already in use" in hearth.fails("serve", "--port", server.port)
    assert "absent" in hearth.fails("serve", "--port", 0, "--model", "absent")
    assert 'no profile "absent"' in hearth.fails("serve", "--port", 0, "--profile", "absent")
    assert "line ending" in hearth.fails("serve", "--port", 0, env={"HEARTH_API_KEY": "key\r"})
    assert "65535" in hearth.fails("serve", "--port", 70000)


def test_no_path_is_taken_for_a_model(server):
    (server.hearth.folder / "local.gguf").symlink_to(model_path("tiny"))
    for name in (
        str(model_path("tiny")),
        str(scripted_model()),
        "local.gguf",
        "./local.gguf",
        "local",
        "../work/local.gguf",
    ):
        reply = server.request(CHAT, {**HELLO, "model": name})
        assert (reply.status, reply.json["error"]["code"]) == (404, "model_not_found")


def test_installed_models_are_served_by_name(hearth):
    with Hub({"maker/Small-GGUF": {"small-Q8_0.gguf": model_path("tiny_spm").read_bytes()}}) as hub:
        hearth.run("model", "pull", "maker/Small-GGUF", env={"HF_ENDPOINT": hub.address, "no_proxy": "127.0.0.1"})
    with Server(hearth, "--model", scripted_model()) as server:

        def text(model, **fields):
            return server.chat([user("Hi")], model=model, **fields)["choices"][0]["message"]["content"]

        assert [model["id"] for model in server.succeed("/v1/models").json["data"]] == ["scripted", "small"]
        assert text("default") == "Hello, plain world." != text("small")
        assert len({text(name) for name in ("small", "Small:latest", "small:q8_0", "small:gguf:q8_0")}) == 1
        assert server.request(CHAT, {**HELLO, "model": "small:q4_0"}).status == 404

        windowed = [text("small", repeat_penalty=0.01, repeat_last_n=window) for window in (0, -1)]
        assert windowed[0] == text("small") != windowed[1]


def test_a_profile_is_served_under_its_id_with_its_settings(hearth):
    profile = {"version": 1, "id": "mine", "model": str(scripted_model()), "kv_type": "q8_0", "grid": 16}
    (hearth.home / "data/profiles").mkdir(parents=True)
    (hearth.home / "data/profiles/mine.json").write_text(json.dumps(profile))
    with Server(hearth, "--profile", "mine", "--ctx", 256) as server:
        assert [model["id"] for model in server.succeed("/v1/models").json["data"]] == ["mine"]
        assert [model["name"] for model in server.succeed("/api/tags").json["models"]] == ["mine"]
        for name in "mine", None:
            answer = server.chat([user("Hi")], model=name)
            assert (answer["model"], answer["choices"][0]["message"]["content"]) == ("mine", "Hello, plain world.")
        [plan] = [model["plan"] for model in hearth.json("node", "status")["models"]]
        assert (plan["profile"], plan["kv_type"], plan["grid"], plan["context"]) == ("mine", "q8_0", 16, 256)


def test_no_field_reaches_the_workspace_or_the_node(server):
    (server.hearth.folder / "secret.txt").write_text(cue("noted"))
    smuggled = {"op": "ask", "root": str(server.hearth.folder), "question": "secret.txt", "target": {"model": "x"}}
    assert server.chat([user("Hi")], **smuggled)["choices"][0]["message"]["content"] == "Hello, plain world."
    assert server.request("/../work/secret.txt").status == 404


def test_any_name_can_mean_the_default_and_a_stop_ends_streams_in_order(hearth):
    with Server(hearth, "--model", scripted_model(), "--any-model-name") as server:
        assert server.chat([user("Hi")], model="some-cloud-model")["model"] == "scripted"
        response = server.send(CHAT, {"messages": [user(cue("endless"))], "stream": True}).getresponse()
        hearth.run("node", "stop")
        assert "error" in list(events_of(response))[-1]
        server.process.wait()


@pytest.mark.parametrize(
    ("path", "fields", "name"),
    [
        (CHAT, {"n": 2}, '"n"'),
        (CHAT, {"modalities": ["text", "audio"]}, "modalities"),
        (CHAT, {"web_search_options": {}}, "web_search_options"),
        (CHAT, {"grammar": "root ::= x"}, "grammar"),
        (CHAT, {"response_format": {"type": "grammar", "grammar": "start: /x/"}}, "grammar"),
        (CHAT, {"chat_template_kwargs": {"x": 1}}, "chat_template_kwargs"),
        (CHAT, {"messages": [user([IMAGE])]}, "image_url"),
        (CHAT, {"stream": "yes"}, "stream"),
        (CHAT, {"temperature": "hot"}, "temperature"),
        ("/v1/completions", {"echo": True}, "echo"),
        ("/v1/completions", {"prompt": ["a", "b"]}, "prompt"),
        ("/v1/responses", {"previous_response_id": "resp_1"}, "previous_response_id"),
        ("/v1/responses", {"truncation": "auto"}, "truncation"),
        ("/v1/responses", {"tools": [{"type": "web_search"}]}, "web_search"),
        ("/v1/responses", {"input": [user([{"type": "input_image"}])]}, "input_image"),
        ("/v1/responses", {"input": [{"type": "item_reference"}]}, "item_reference"),
        ("/v1/messages", {"messages": [user([{"type": "document"}])]}, "document"),
        ("/v1/messages", {"tools": [{"type": "bash_20250124", "name": "bash"}]}, "bash_20250124"),
        ("/api/chat", {"messages": [{**user("Hi"), "images": ["AA=="]}]}, "images"),
        ("/api/chat", {"options": {"mirostat": 2}}, "mirostat"),
        ("/api/generate", {"template": "{{ .Prompt }}"}, "template"),
        ("/api/generate", {"context": [1, 2]}, "context"),
    ],
)
def test_what_would_change_the_answer_is_refused_by_name(server, path, fields, name):
    reply = server.request(path, FULL[path] | fields)
    error = reply.json["error"]
    assert reply.status == 400 and name in (error if path.startswith("/api") else error["message"])


def test_harmless_fields_and_a_byte_order_mark_pass(server):
    fields = {"n": 1, "typical_p": 1.0, "audio": None, "user": "u", "store": False, "modalities": ["text"], "new": 1}
    reply = server.succeed(CHAT, b"\xef\xbb\xbf" + json.dumps({"messages": [user("Hi")], **fields}).encode())
    assert reply.json["usage"]["completion_tokens"] == 2


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "JSON"),
        (b'{"messages": "\xff"}', 400, "UTF-8"),
        (b"[]", 400, "object"),
        (b'{"a": "\\\\", "b":' + b"[" * 64, 400, "nesting"),
        (b"[" + b"0," * 500001, 413, "values"),
        (b'{"tools": [' + b"{}," * 50000, 413, "objects"),
        (b" " * (MAX_BODY + 1), 413, "16"),
        ([b" " * MAX_BODY, b" "], 413, "16"),
    ],
    ids=["empty", "latin", "list", "deep", "wide", "many", "large", "chunked"],
)
def test_bad_bodies_are_refused_with_the_cause(server, body, status, cause):
    reply = server.request(CHAT, body)
    assert reply.status == status and cause in reply.json["error"]["message"]


def test_brackets_in_text_are_not_nesting(server):
    assert server.chat([user('\\"' + "[" * 100)])["choices"]


def test_a_large_body_is_refused_before_it_is_sent(server):
    assert raw_status(server, f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {1 << 40}") == 413


def test_large_bodies_share_one_limit(server):
    uploads = [server.send(CHAT, b" " * (MAX_BODY - 1), {"Content-Length": MAX_BODY}) for _ in range(16)]
    for upload in uploads:
        upload.send(b"0")
    assert {upload.getresponse().status for upload in uploads} == {400, 503}
    for upload in uploads:
        upload.close()
    wait_until(lambda: server.request(CHAT, json.dumps(HELLO).encode().ljust(MAX_BODY)).status == 200)


def test_wrong_methods_and_paths(server):
    assert server.request(CHAT).headers["Allow"] == "POST"
    assert server.request("/health", {}).status == 405
    assert "/api/pull" in server.request("/api/pull", {}).json["error"]
    assert server.request("/", method="HEAD").status == 200


def test_a_full_queue_and_too_many_connections_are_refused_at_once(hearth):
    with Server(hearth) as server:
        held = [server.send(CHAT, method="POST", headers={"Content-Length": "9"}) for _ in range(64)]
        wait_until(lambda: server.metrics()["hearth_requests_active"] == 64)
        refused = server.request(CHAT, HELLO)
        assert (refused.status, refused.headers["Retry-After"], refused.json["error"]["code"]) == (503, "1", "busy")
        with pytest.raises((ConnectionError, http.client.HTTPException)):
            while len(held) <= 256:
                held.append(server.send("/health"))
                held[-1].getresponse().read()
        assert len(held) > 240
        for connection in held:
            connection.close()


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def mutated(body, chance):
    body = json.loads(json.dumps(body))
    for _ in range(chance.randint(1, 3)):
        places = list(places_in(body))
        if places:
            (holder, key), (other, other_key) = chance.choice(places), chance.choice(places)
            holder[key] = json.loads(json.dumps(chance.choice([chance.choice(ODD_VALUES), other[other_key]])))
            if chance.random() < 0.2:
                del holder[key]
    text = bytearray(json.dumps(body).encode())
    if chance.random() < 0.1:
        text[chance.randrange(len(text))] = chance.randrange(256)
    return bytes(text)


@pytest.mark.parametrize("count", [25, pytest.param(1000, marks=pytest.mark.long)])
@pytest.mark.parametrize("path", FULL)
def test_mutated_requests_get_an_answer_or_a_refusal(server, path, count):
    server.succeed(path, FULL[path])
    chance = random.Random(path)
    for _ in range(count):
        body = mutated(FULL[path], chance)
        reply = server.request(path, body)
        assert reply.status in (200, 400, 404) and reply.events and b"engine_failed" not in reply.body, (body, reply)
        assert reply.status == 200 or reply.json["error"]
