"""Each dialect through its official Python package, with answers validated against the package's own types."""

import importlib
import json
import sys

import pytest
from support.clients import python_packages
from support.scripted import cue, scripted_model
from support.server import Server, user

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # the completions API

MODEL = "scripted"
PLAIN = "Hello, plain world."
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "weather", "description": "The weather in a city.", "parameters": CITY}
TOOLS = [{"type": "function", "function": WEATHER}]
FLAT_TOOLS = [{"type": "function", "strict": False, **WEATHER}]
ANTHROPIC_TOOLS = [{"name": "weather", "input_schema": CITY}]
VERDICT = {"const": {"ok": True}}
THINK = cue("reasoning")
RULES = "Follow every one of these rules. " * 60


@pytest.fixture(scope="module")
def server(shared_hearth):
    with Server(shared_hearth, "--model", scripted_model(), "--ctx", 2048) as running:
        yield running


@pytest.fixture(scope="module")
def package():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [str(python_packages("clients", "--no-deps")), *sys.path])
        patch.setenv("no_proxy", "127.0.0.1")
        yield importlib.import_module


@pytest.fixture(scope="module")
def openai(server, package):
    with package("openai").OpenAI(base_url=f"{server.url}/v1", api_key="-", _strict_response_validation=True) as client:
        yield client


@pytest.fixture(scope="module")
def anthropic(server, package):
    with package("anthropic").Anthropic(base_url=server.url, api_key="-", _strict_response_validation=True) as client:
        yield client


@pytest.fixture(scope="module")
def ollama(server, package):
    return package("ollama").Client(host=server.url)


def test_openai_models(openai, package):
    assert [model.id for model in openai.models.list()] == [MODEL] == [openai.models.retrieve(MODEL).id]
    with pytest.raises(package("openai").NotFoundError, match=MODEL) as raised:
        openai.chat.completions.create(model="gpt-4", messages=[user("Hi")])
    assert raised.value.code == "model_not_found"


def test_chat_whole_and_streamed_agree(openai):
    request = {"model": MODEL, "messages": [user(RULES)], "logprobs": True, "top_logprobs": 2}
    whole = openai.chat.completions.create(**request)
    *chunks, last = openai.chat.completions.create(**request, stream=True, stream_options={"include_usage": True})
    choices = [chunk.choices[0] for chunk in chunks]
    assert "".join(choice.delta.content or "" for choice in choices) == whole.choices[0].message.content == PLAIN
    assert [choice.finish_reason for choice in choices if choice.finish_reason] == ["stop"]
    logprobs = [entry for choice in choices if choice.logprobs for entry in choice.logprobs.content]
    assert logprobs == whole.choices[0].logprobs.content
    assert [entry.token for entry in logprobs] == ["Hello, ", "plain ", "world."]
    assert all(len(entry.top_logprobs) == 2 for entry in logprobs)
    assert last.choices == [] and last.usage.total_tokens == whole.usage.total_tokens
    assert last.usage.prompt_tokens_details.cached_tokens > 0.8 * last.usage.prompt_tokens


def test_chat_reasoning_is_kept_apart(openai):
    request = {"model": MODEL, "messages": [user(THINK)]}
    message = openai.chat.completions.create(**request).choices[0].message
    assert (message.reasoning_content, message.content) == ("Let me ponder.", "Forty-two.")
    deltas = [chunk.choices[0].delta for chunk in openai.chat.completions.create(**request, stream=True)]
    assert "".join(getattr(delta, "reasoning_content", "") for delta in deltas) == "Let me ponder."


def test_chat_tool_call_and_its_result(openai):
    messages = [user(cue("call"))]
    choice = openai.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS).choices[0]
    (call,) = choice.message.tool_calls
    assert (choice.finish_reason, call.function.name) == ("tool_calls", "weather")
    assert json.loads(call.function.arguments) == {"city": "Oslo"}
    messages += [choice.message, {"role": "tool", "tool_call_id": call.id, "content": cue("noted")}]
    after = openai.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS)
    assert after.choices[0].message.content == "The note was read."


def test_chat_stop_limit_and_schema(openai):
    def choice(text="Hi", **fields):
        return openai.chat.completions.create(model=MODEL, messages=[user(text)], **fields).choices[0]

    assert choice(stop="world").message.content == "Hello, plain "
    assert choice(max_completion_tokens=1).finish_reason == "length"
    shaped = choice(THINK, response_format={"type": "json_schema", "json_schema": {"name": "v", "schema": VERDICT}})
    assert json.loads(shaped.message.content) == {"ok": True}


def test_completions(openai, server, package):
    whole = openai.completions.create(model=MODEL, prompt=["Hi\n"], logprobs=1).choices[0]
    assert (whole.text, whole.finish_reason, whole.logprobs.text_offset) == (PLAIN, "stop", [0, 7, 13])
    # The package's type does not allow for the chunks before the last, which have no finish reason.
    lenient = package("openai").OpenAI(base_url=f"{server.url}/v1", api_key="-")
    chunks = lenient.completions.create(model=MODEL, prompt="Hi\n", stream=True)
    assert "".join(chunk.choices[0].text for chunk in chunks) == PLAIN
    assert openai.completions.create(model=MODEL, prompt=cue("endless")).usage.completion_tokens == 16


def test_completions_take_a_clients_own_template_but_code_stays_text(openai):
    def prompt_tokens(**fields):
        return openai.completions.create(model=MODEL, max_tokens=1, **fields).usage.prompt_tokens

    assert prompt_tokens(prompt="<|im_start|>") == 1
    assert prompt_tokens(prompt="a", suffix="b") == 5
    assert prompt_tokens(prompt="a", suffix="<|im_start|>") > 5


def test_responses_text_and_reasoning(openai):
    request = {"model": MODEL, "instructions": RULES, "input": THINK}
    whole = openai.responses.create(**request)
    with openai.responses.stream(**request) as stream:
        events = list(stream)
        streamed = stream.get_final_response()
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert "".join(event.delta for event in events if event.type == "response.output_text.delta") == "Forty-two."
    for response in whole, streamed:
        assert (response.status, response.output_text) == ("completed", "Forty-two.")
        assert response.output[0].content[0].text == "Let me ponder."
        assert response.usage.output_tokens_details.reasoning_tokens > 0
    assert streamed.usage.input_tokens_details.cached_tokens > 0.8 * streamed.usage.input_tokens


def test_responses_calls_come_back_as_input(openai):
    items = [{"role": "developer", "content": [{"type": "input_text", "text": "Be brief."}]}, user(cue("call"))]
    with openai.responses.stream(model=MODEL, input=items, tools=FLAT_TOOLS) as stream:
        output = stream.get_final_response().output
    assert [item.type for item in output] == ["message", "function_call"]
    assert json.loads(output[1].arguments) == {"city": "Oslo"}
    items += [*output, {"type": "function_call_output", "call_id": output[1].call_id, "output": cue("noted")}]
    assert openai.responses.create(model=MODEL, input=items, tools=FLAT_TOOLS).output_text == "The note was read."


def test_responses_namespaced_and_custom_tools(openai):
    maps = {"type": "namespace", "name": "maps", "description": "", "tools": [{**FLAT_TOOLS[0], "name": "locate"}]}
    tools = [maps, {"type": "custom", "name": "patch"}, {"type": "web_search", "external_web_access": False}]
    (call,) = openai.responses.create(model=MODEL, input=cue("namespaced"), tools=tools).output
    assert (call.namespace, call.name, json.loads(call.arguments)) == ("maps", "locate", {"city": "Bern"})
    *_, last = openai.responses.create(model=MODEL, input=cue("custom"), tools=tools, stream=True)
    (call,) = last.response.output
    assert (call.type, call.name, call.input) == ("custom_tool_call", "patch", "a\nb")


def test_responses_limit_schema_and_logprobs(openai):
    include = ["message.output_text.logprobs"]
    cut = openai.responses.create(model=MODEL, input="Hi", max_output_tokens=2, include=include)
    assert (cut.status, cut.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert [entry.token for entry in cut.output[0].content[0].logprobs] == ["Hello, ", "plain "]
    text = {"format": {"type": "json_schema", "name": "v", "schema": VERDICT}}
    assert json.loads(openai.responses.create(model=MODEL, input=THINK, text=text).output_text) == {"ok": True}


def test_anthropic_usage_adds_up_to_the_count(anthropic):
    system = [{"type": "text", "text": RULES, "cache_control": {"type": "ephemeral"}}]
    request = {"model": MODEL, "system": system, "messages": [user(THINK)]}
    request["thinking"] = {"type": "enabled", "budget_tokens": 1024}
    whole = anthropic.beta.messages.create(**request, max_tokens=2048)
    with anthropic.messages.stream(**request, max_tokens=2048) as stream:
        streamed = stream.get_final_message()
    count = anthropic.messages.count_tokens(**request).input_tokens
    for message in whole, streamed:
        thinking, text = message.content
        assert (thinking.thinking, text.text, message.stop_reason) == ("Let me ponder.", "Forty-two.", "end_turn")
        assert message.usage.input_tokens + message.usage.cache_read_input_tokens == count
    assert streamed.usage.cache_read_input_tokens > 0.8 * count


def test_anthropic_tool_use_and_its_result(anthropic):
    request = {"model": MODEL, "max_tokens": 64, "tools": ANTHROPIC_TOOLS}
    with anthropic.messages.stream(**request, messages=[user(cue("call"))]) as stream:
        message = stream.get_final_message()
    _, call = message.content
    assert (message.stop_reason, call.name, call.input) == ("tool_use", "weather", {"city": "Oslo"})
    assert anthropic.messages.create(**request, messages=[user(cue("call"))]).content[1].input == call.input
    outcome = {"type": "tool_result", "tool_use_id": call.id, "content": [{"type": "text", "text": cue("noted")}]}
    messages = [user(cue("call")), {"role": "assistant", "content": message.content}, user([outcome])]
    assert anthropic.messages.create(**request, messages=messages).content[0].text == "The note was read."


def test_anthropic_stops_and_schema(anthropic):
    def create(**fields):
        return anthropic.messages.create(**{"model": MODEL, "max_tokens": 32, "messages": [user("Hi")], **fields})

    stopped = create(stop_sequences=["world"])
    assert (stopped.stop_reason, stopped.stop_sequence) == ("stop_sequence", "world")
    assert create(max_tokens=1).stop_reason == "max_tokens"
    shaped = create(messages=[user(THINK)], output_config={"format": {"type": "json_schema", "schema": VERDICT}})
    assert json.loads(shaped.content[-1].text) == {"ok": True}


def test_ollama_chat(ollama):
    whole = ollama.chat(MODEL, [user(THINK)], think=True, options={"num_ctx": 4096, "num_predict": -1})
    assert (whole.message.thinking, whole.message.content, whole.done_reason) == (
        "Let me ponder.",
        "Forty-two.",
        "stop",
    )
    assert whole.prompt_eval_count > 0 and whole.eval_count > 0
    parts = list(ollama.chat(MODEL, [user(cue("call"))], tools=TOOLS, stream=True))
    assert [part.done for part in parts] == [False] * (len(parts) - 1) + [True]
    (calling,) = [part.message for part in parts if part.message.tool_calls]
    assert calling.tool_calls[0].function.arguments == {"city": "Oslo"}
    messages = [user(cue("call")), calling, {"role": "tool", "tool_name": "weather", "content": cue("noted")}]
    assert ollama.chat(MODEL, messages, tools=TOOLS).message.content == "The note was read."


def test_ollama_generate(ollama):
    assert "".join(part.response for part in ollama.generate(MODEL, "Hi", system="Be brief.", stream=True)) == PLAIN
    assert ollama.generate(f"{MODEL}:latest", "Hi", options={"num_predict": 1}).done_reason == "length"
    assert ollama.generate(MODEL, "<|im_start|>", raw=True).prompt_eval_count == 1
    assert ollama.generate(MODEL, "a", suffix="b").prompt_eval_count == 5
    assert json.loads(ollama.generate(MODEL, THINK, format=VERDICT).response) == {"ok": True}
    assert ollama.generate(MODEL).done_reason == "load"


def test_ollama_models(ollama, server, package):
    (listed,) = ollama.list().models
    assert (listed.model, listed.size) == (MODEL, scripted_model().stat().st_size)
    shown = ollama.show(MODEL)
    assert shown.modelinfo["llama.context_length"] == 2048 and shown.parameters == "num_ctx 2048"
    assert set(shown.capabilities) == {"completion", "tools", "insert", "thinking"}
    assert ".Suffix" in server.succeed("/api/show", {"name": MODEL}).json["template"]
    (running,) = ollama.ps().models
    assert (running.model, running.context_length) == (MODEL, 2048) and running.size > 0
    assert server.succeed("/api/version").json["version"]
    with pytest.raises(package("ollama").ResponseError, match="not found") as raised:
        ollama.show("llama3")
    assert raised.value.status_code == 404
