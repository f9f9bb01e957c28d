"""Whole replies from the real engine."""

import json

import fastjsonschema
import pytest
from support.chat import TOOLS, calling, result, says, tool
from support.models import model_path

QUESTION = [says("user", "What is the capital of France?")]
SHORT = {"type": "string", "minLength": 1, "maxLength": 8}
BOUNDED_TOOLS = [
    tool("weather", {"city": SHORT, "unit": {"enum": ["celsius", "fahrenheit"]}}, ["city", "unit"]),
    tool(
        "add", {"terms": {"type": "array", "items": {"$ref": "#/$defs/term"}, "minItems": 2, "maxItems": 3}}, ["terms"]
    ),
    tool("open", {"file": {"type": "string", "pattern": "^[a-z]{1,6}\\.c$"}, "edit": {"type": "boolean"}}, ["file"]),
]
BOUNDED_TOOLS[1]["function"]["parameters"]["$defs"] = {"term": {"type": "integer", "minimum": -9, "maximum": 99}}
VALIDATORS = {one["function"]["name"]: fastjsonschema.compile(one["function"]["parameters"]) for one in BOUNDED_TOOLS}


@pytest.fixture(scope="module")
def tiny(open_driver):
    return open_driver(model_path("tiny"), 512)


def of_type(answer, kind):
    return [event for event in answer["events"] if event["type"] == kind]


def test_an_answer_streams_with_its_logprobs(real_driver):
    answer = real_driver.reply(QUESTION, top_logprobs=2, max_tokens=9)
    assert "Paris" in answer["text"] and answer["finish"] == "length"
    assert answer["events"][0] == {"type": "start", "prompt_tokens": answer["usage"]["prompt_tokens"]}
    assert "".join(event["text"] for event in of_type(answer, "text")) == answer["text"]
    assert [entry for event in of_type(answer, "text") for entry in event["logprobs"]] == answer["logprobs"]
    assert b"".join(bytes(entry["bytes"]) for entry in answer["logprobs"]).decode() == answer["text"]
    for entry in answer["logprobs"]:
        assert 0 >= entry["logprob"] == entry["top_logprobs"][0]["logprob"] > entry["top_logprobs"][1]["logprob"]
    assert 0 < answer["ttft_ms"] < answer["total_ms"]
    stopped = real_driver.reply(QUESTION, stop=["never", "Paris"])
    assert (stopped["text"], stopped["stop"]) == (answer["text"].split("Paris")[0], "Paris")


def test_an_answer_follows_its_schema(real_driver):
    schema = {"type": "object", "properties": {"city": SHORT}, "required": ["city"], "additionalProperties": False}
    answer = real_driver.reply(QUESTION, response_format={"type": "json_schema", "json_schema": {"schema": schema}})
    fastjsonschema.validate(schema, json.loads(answer["text"]))
    assert answer["finish"] == "stop"


def count_valid_calls(driver, count):
    """Fails at a call that is not valid."""
    completed = 0
    for seed in range(count):
        question = ["Weather in Oslo?", "Add 2 and 40.", "Open main.c."][seed % 3]
        request = {"tool_choice": "required", "parallel_tool_calls": False, "temperature": 1, "max_tokens": 200}
        answer = driver.reply([says("user", question)], tools=BOUNDED_TOOLS, seed=seed, thinking=False, **request)
        assert answer["text"] == ""
        assert answer["finish"] == ("tool_calls" if answer["tool_calls"] else "length")
        assert of_type(answer, "tool_call") == [{"type": "tool_call", "index": 0, **c} for c in answer["tool_calls"]]
        for call in answer["tool_calls"]:
            VALIDATORS[call["name"]](json.loads(call["arguments"]))
            completed += 1
    return completed


@pytest.mark.parametrize("count", [2, pytest.param(500, marks=[pytest.mark.long, pytest.mark.timeout(3600)])])
def test_a_real_models_calls_are_valid(real_driver, count):
    completed = count_valid_calls(real_driver, count)
    print(f"{completed} of {count} calls were completed, and all of those are valid")
    assert completed >= 0.95 * count


@pytest.mark.parametrize("family", ["qwen3", "qwen3.5", "llama3.2", "nemo", "mistral3.2", "phi4"])
def test_even_a_random_models_calls_are_valid(driver_of, family):
    assert count_valid_calls(driver_of(family), 6) >= 3


def test_a_call_that_is_cut_off_is_never_sent(tiny):
    request = {"tools": BOUNDED_TOOLS[:1], "tool_choice": {"function": {"name": "weather"}}}
    whole = tiny.reply(QUESTION, **request)
    cut = tiny.reply(QUESTION, max_tokens=whole["usage"]["completion_tokens"] - 1, **request)
    assert (whole["finish"], len(whole["tool_calls"])) == ("tool_calls", 1)
    assert (cut["finish"], cut["tool_calls"], cut["text"], of_type(cut, "tool_call")) == ("length", [], "", [])


def test_tool_choice_none_bars_the_opening_tag(driver_of):
    driver = driver_of("ministral")
    (tag,) = driver.call("prompt", request={"prompt": "[TOOL_CALLS]", "raw": True})["tokens"]
    request = {"tools": TOOLS, "logit_bias": {tag: 100}, "max_tokens": 1, "logprobs": True}
    assert driver.reply(QUESTION, **request)["logprobs"][0]["token"] == "[TOOL_CALLS]"
    assert driver.reply(QUESTION, tool_choice="none", **request)["logprobs"][0]["token"] != "[TOOL_CALLS]"


def shared_count(a, b):
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def test_a_changed_history_is_reused_up_to_the_change(driver_of):
    driver, rules = driver_of("qwen3"), "".join(f"Rule {number}.\n" for number in range(20))
    call = calling(("read", {"path": "a.c"}))
    start = [says("system", rules), says("user", "Look."), call | {"reasoning_content": "Hm."}, result("Found.")]
    changes = {
        "Hm.": ([*start[:2], call, start[3]], TOOLS),
        "15.": ([says("system", rules.replace("15.", "other")), *start[1:]], TOOLS),
        "Found.": ([*start, says("system", "New rule.")], TOOLS[::-1]),
    }
    driver.reply(start, tools=TOOLS, max_tokens=1)
    before = driver.prompt(start, tools=TOOLS)
    for place, (messages, tools) in changes.items():
        shared = shared_count(before["tokens"], driver.prompt(messages, tools=tools)["tokens"])
        kept = driver.call("prompt", request={"prompt": before["tokens"][:shared]})["text"]
        assert len(kept) >= before["text"].index(place) - len("<think>\n")
        warm = driver.reply(messages, tools=tools, max_tokens=8, logprobs=True)
        cold = driver.reply(messages, tools=tools, max_tokens=8, logprobs=True, no_cache=True)
        assert shared - 16 < warm["usage"]["cached_tokens"] <= shared
        assert (warm["logprobs"], cold["usage"]["cached_tokens"]) == (cold["logprobs"], 0)


def test_a_seed_repeats_an_answer(tiny):
    def text(**seed):
        return tiny.reply(QUESTION, temperature=2, max_tokens=12, **seed)["text"]

    assert text(seed=1) == text(seed=1) != text(seed=2)
    assert text() != text()


@pytest.mark.parametrize("moment", ["start", "progress", "text"])
def test_a_caller_can_cancel(tiny, moment):
    request = {"messages": QUESTION, "max_tokens": 5, "no_cache": True}
    wanted = tiny.call("reply", request=request)["text"]
    cancelled = tiny.attempt("reply", request=request, cancel_at=moment)
    assert (cancelled["error"]["code"], cancelled["events"][-1]["type"]) == ("cancelled", moment)
    assert tiny.call("reply", request=request)["text"] == wanted


def test_one_token_too_many_is_refused_with_both_counts(tiny):
    full = tiny.call("reply", request={"prompt": [100] * 511})
    assert (full["finish"], full["context_full"]) == ("length", True)
    assert tiny.call("reply", request={"prompt": [100] * 512})["finish"] == "length"
    error = tiny.refusal(prompt=[100] * 513)
    assert (error["code"], error["needed"], error["available"]) == ("context_length_exceeded", 513, 512)
    error = tiny.refusal(messages=[says("user", " word" * 400_000)])
    assert 390_000 < error["needed"] < 410_000 and "about" in error["message"]
    error = tiny.refusal(messages=[says("user", "a")] * 513)
    assert error["code"] == "context_length_exceeded" and "513 messages" in error["message"]


def unenforceable(schema):
    return {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}


@pytest.mark.parametrize(
    ("change", "mentioned"),
    [
        ({"messages": []}, "at least one"),
        ({"prompt": "a"}, "either"),
        ({"messages": None, "prompt": ""}, "empty"),
        ({"messages": None, "prompt": [-1]}, "prompt[0]"),
        ({"messages": [says("robot", "a")]}, "messages[0]: role"),
        ({"messages": [says("user", 5)]}, "content"),
        ({"messages": [says("user", [{"type": "image_url"}])]}, "image_url"),
        ({"messages": [says("user", [{"text": "a", "meaning": "gold"}])]}, "meaning"),
        ({"messages": [calling(("read", "{oops"))]}, "tool_calls[0]"),
        ({"tools": TOOLS * 2}, "two tools"),
        ({"tools": [{"type": "web_search"}]}, "tools[0]"),
        ({"tools": TOOLS, "tool_choice": {"function": {"name": "erase"}}}, "erase"),
        ({"tool_choice": "required"}, "no tools"),
        ({"response_format": {"type": "xml"}}, "response_format"),
        ({"response_format": {"type": "grammar", "grammar": "start: missing"}}, "missing"),
        (unenforceable({"type": "array", "uniqueItems": True}), "uniqueItems"),
        (unenforceable({"$ref": "other.json"}), "response_format"),
        ({"temperature": "hot"}, "temperature"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"stop": [1]}, "stop"),
        ({"logit_bias": {"999999": 1}}, "logit_bias"),
    ],
)
def test_a_bad_request_is_refused_by_name(tiny, change, mentioned):
    assert mentioned in tiny.refusal(**{"messages": QUESTION, **change})["message"]
